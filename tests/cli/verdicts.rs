//! Verdicts that must not depend on how a run is sped up, or on what the user calls things.

use serde_json::Value;

use super::Desk;

const CLUSTER: &str = "consul: { version: 1.7.3, servers: 3, clients: 1 }\naftermath: false\nseeds: 2\n";

fn desk(rest: &str) -> Desk {
    let desk = Desk::new();
    desk.write("a.yaml", format!("{CLUSTER}{rest}"));
    desk
}

fn replay(desk: &Desk, flags: &str) -> Value {
    desk.churnsim(&format!("replay a.yaml --seed 0 --json {flags}")).json()
}

#[test]
fn a_window_that_runs_out_and_heals_in_skipped_time_is_seen() {
    let desk = desk("invariants: { calm: { holds: settled, within: 2m } }\nsteps: [restart: follower, wait: 1h]");
    for flags in ["", "--no-skip"] {
        let violation = &replay(&desk, flags)["violations"][0];
        assert_eq!(violation["at_s"], 120.0);
        assert!((180.0..200.0).contains(&violation["healed_s"].as_f64().unwrap()), "{violation}");
    }
}

#[test]
fn an_expr_sees_the_fields_that_it_does_not_name() {
    let exprs = [
        "s1.len() == s1.keys().len() && s1.len() > 6",
        "s1.len() > 6",
        "let a = [s1, s1]; a.dedup(); a.len() == 1",
        "s1.values().len() > 6",
        "(s1.handle + s1).len() > 100",
        r#"s1["RUNNING".to_lower()]"#,
        r#""name" in s1"#,
        "s1 != s2 && s1 in [s2, s1]",
        r#"("" + s1).contains("term")"#,
    ];
    let steps = exprs.map(|expr| format!("assert: {{ expr: '{expr}' }}")).join(", ");
    assert_eq!(replay(&desk(&format!("steps: [{steps}]")), "")["outcome"], "pass");
}

#[test]
fn an_expr_that_fails_violates_nothing_and_shows_no_secret() {
    let run = replay(&desk(r#"steps: [assert: { not: { expr: 's1.password == "hunter2"' } }]"#), "");
    assert_eq!(run["outcome"], "error");
    assert!(!run.to_string().contains("hunter2") && !run.to_string().contains("assert"), "{run}");
}

#[test]
fn an_invariant_of_ones_own_takes_any_name_and_the_usual_settings() {
    let desk = desk(
        "invariants: { enough_users: { holds: { running: c1 }, within: 30s } }
steps: [restart: c1]
variants: { strict: { invariants: { enough_users: always } } }",
    );
    let outcome = |flags| replay(&desk, flags)["outcome"].clone();
    assert_eq!(["", "--variant strict"].map(outcome), ["pass", "violated"]);
    assert_eq!(outcome("--variant strict --set invariants.enough_users=off"), "pass");
    assert_eq!(outcome("--set invariants.enough_users.within=1ms"), "violated");
}

#[test]
fn the_name_of_an_invariant_changes_no_event() {
    let digest = |name| {
        let desk = desk(&format!("invariants: {{ {name}: {{ holds: {{ running: s1 }} }} }}"));
        replay(&desk, "--set aftermath=true")["digest"].clone()
    };
    assert_eq!(digest("aftermath"), digest("other"));
}

#[test]
fn a_share_that_allows_no_failure_claims_none() {
    let said = desk("expect: { violates: leader_available, share: 0%..50% }").churnsim("run a.yaml ./a.yaml").stdout;
    assert_eq!(said.matches("broke on none of 2 seeds, which `share` allows").count(), 1, "{said}");
}

#[test]
fn each_input_that_once_misled_gives_the_status_in_its_first_line() {
    let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults")).unwrap();
    let entries = folders.flat_map(|folder| std::fs::read_dir(folder.unwrap().path()).unwrap());
    for path in entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let allowed = text.strip_prefix("# status ").unwrap().split([':', '(']).next().unwrap();
        let output = Desk::new().churnsim(&format!("run {}", path.display()));
        let said = output.both();
        assert!(allowed.contains(&output.status.to_string()), "{path:?}: {said}");
        assert!(!said.contains("SECRET") && !said.contains("\n::error"), "{path:?}: {said}");
    }
}

#[test]
fn lost_data_leads_the_verdict_and_the_explanation() {
    let desk = desk("steps: [recreate: { node: servers, keep: [name, ip], down: 2m }, wait: 1m]");
    let said = desk.churnsim("run a.yaml").stdout;
    assert!(said.contains("  FAIL  acknowledged writes are lost on 2 of 2 seeds"), "{said}");
    assert!(said.contains("also broke: quorum_kept, leader_available, requests_succeed"), "{said}");
    assert!(desk.churnsim("replay a.yaml --seed 0 --why").stdout.contains("Why acked_writes_survive broke"));
}

#[test]
fn a_sweep_finds_what_failure_depends_on_inside_a_loop() {
    let turn = "[restart: { node: it, down: 0s..40s }, until: leader, wait: 5s]";
    let said = desk(&format!("steps: [for_each: {{ node: [s1, s2], as: it, steps: {turn} }}]"))
        .churnsim("run a.yaml --seeds 100")
        .stdout;
    assert!(said.contains("it fails only when step 1.1 draws at least"), "{said}");
}
