//! `churnsim diagnose`.

use crate::{Desk, repository};

fn best(desk: &Desk, input: &str) -> String {
    desk.churnsim(&format!("diagnose {input}")).stdout.lines().nth(1).unwrap_or_default().to_owned()
}

#[test]
fn the_index_is_what_the_library_logs() {
    let index = Desk::new().churnsim("diagnose --library @/scenarios --print-index").stdout;
    let advice = "run `cargo run -- diagnose --library scenarios --print-index > new.json`, and move that there";
    assert!(index == repository("src/diagnose/index.json"), "src/diagnose/index.json is stale: {advice}");
}

#[test]
fn an_error_finds_its_failure() {
    for (error, file) in [
        ("Raft leader not found in server lookup mapping", "consul/"),
        ("node has been removed from the HA cluster", "vault/"),
        ("Code: 701. Requested cluster main not found. (CLUSTER_DOESNT_EXIST)", "clickhouse/"),
    ] {
        let found = best(&Desk::new(), &format!("'{error}'"));
        assert!(found.contains(file), "{error}: {found}");
    }
}

#[test]
fn prefixes_json_and_other_names_do_not_matter_and_no_line_is_repeated() {
    let message =
        "memberlist: Conflicting address for web-SECRET.eu. Mine: 172.16.4.2:4648 Theirs: 172.16.9.9:4648 Old state: 0";
    for line in [
        format!("Mar 03 10:00:01 host-7 nomad[812]:     2026-03-03T10:00:01.000Z [ERROR] nomad: {message}\n"),
        format!("{{\"@level\":\"error\",\"@message\":\"{message}\",\"@module\":\"nomad\"}}\r\n"),
    ] {
        let desk = Desk::new();
        assert!(best(desk.write("a.log", line.repeat(9)), "a.log").contains("nomad"));
        assert!(!desk.churnsim("diagnose a.log").both().contains("SECRET"));
    }
}

#[test]
fn a_healthy_log_gets_nothing_and_a_missing_one_is_an_error() {
    let desk = Desk::new();
    let log = desk.churnsim("replay @/scenarios/consul/runbooks/replace-server.yaml --seed 77 --log all").stdout;
    assert!(log.contains("[WARN]"));
    assert_eq!(desk.write("a.log", log).churnsim("diagnose a.log").status, 1);
    assert_eq!(desk.churnsim("diagnose b.log").status, 2);
}
