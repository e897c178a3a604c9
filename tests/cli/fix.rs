//! `churnsim fix`.

use crate::Desk;

const REFRESH: &str = "# An instance refresh.
consul: { version: 1.21.5, servers: 3 }   # production
seeds: 10
steps:
  - for_each:
      node: [s1, s2, s3]
      as: old
      steps:
        # The group terminates it.
        - destroy: old   # no notice
        - add: { servers: 1 }
        - wait: 8s
";

/// Fixes a file, and returns what that printed. The file that it writes must pass.
#[track_caller]
fn mended(desk: &Desk, line: &str) -> String {
    let output = desk.churnsim(&format!("fix {line} --out new/b.yaml --budget 10m"));
    assert!(output.status == 0 && output.stdout.contains("passed on 1000 fresh seeds"), "{}", output.both());
    let variant = line.split_once("--variant ").map_or("base", |(_, name)| name);
    let again = desk.churnsim(&format!("run new/b.yaml --variant {variant}"));
    assert!(again.status == 0 && again.stdout.contains("passed on"), "{}", again.both());
    output.stdout
}

#[test]
fn a_fix_only_adds_to_the_file_and_each_proposal_keeps_the_comments() {
    let desk = Desk::new();
    let text = REFRESH.replace('\n', "\r\n");
    let said = mended(desk.write("a.yaml", &text), "a.yaml");
    assert_eq!(desk.read("new/b.yaml").replace("        - leave: old\r\n", ""), text);
    assert!(said.contains("Add the new server before the old one goes"), "{said}");
    assert!(!said.lines().any(|line| line.starts_with('-') && line.contains("# The group")), "{said}");
}

#[test]
fn a_wait_is_the_shortest_that_is_safe() {
    let desk = Desk::new();
    let steps = "steps: [for_each: { node: servers, as: it, steps: [kill: it, wait: 40s, start: it, wait: 5s] }]";
    let text = format!("nomad: {{ version: 1.11.3 }}\nseeds: 300\n{steps}");
    let said = mended(desk.write("a.yaml", &text), "a.yaml");
    let waits =
        said.lines().filter(|line| line.starts_with('+')).filter_map(|line| line.split_once("start: it, { wait: "));
    let seconds: u64 = waits.filter_map(|(_, rest)| rest.split_once("s }")?.0.parse().ok()).next().expect(&said);
    desk.write("a.yaml", text.replace("5s", &format!("{}s", seconds / 2)));
    assert_eq!(desk.churnsim("run a.yaml").status, 1, "{said}");
}

#[test]
fn the_rename_is_mended_and_a_later_release_is_named() {
    let said = mended(&Desk::new(), "@/examples/rename-plain.yaml");
    assert!(said.contains("prune: true") && said.contains("On release 2.0.1 "), "{said}");
}

#[test]
fn the_known_careless_procedures_are_mended() {
    for (file, remedy) in [
        ("vault/replace-without-removal.yaml", "remove_peer"),
        ("kubernetes/consul-scale-down.yaml", "scale: 4"),
        ("clickhouse/scale-up.yaml", "delete_pod"),
        ("clickhouse/scale-up.yaml --variant one-to-two", "delete_pod"),
    ] {
        let desk = Desk::new();
        mended(&desk, &format!("@/scenarios/{file}"));
        assert!(desk.read("new/b.yaml").contains(remedy), "{file}");
    }
}

#[test]
fn a_new_key_goes_through_the_keyring_and_is_not_printed() {
    let desk = Desk::new();
    let text = "consul: { version: 1.21.5, config: { encrypt: OLDSECRET } }
seeds: 5
steps:
  - set_config: { node: all, config: { encrypt: NEWSECRET } }
  - add: { clients: 1, config: { encrypt: NEWSECRET } }";
    let said = mended(desk.write("a.yaml", text), "a.yaml");
    assert!(!said.contains("SECRET") && desk.read("new/b.yaml").contains("keyring: { remove: OLDSECRET }"), "{said}");
    assert!(!desk.churnsim("runbook new/b.yaml").both().contains("WSECRET"));
}

#[test]
fn a_fault_is_never_dropped_and_what_was_tried_is_said() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.21.5 }\nseeds: 3\nsteps: [kill: [s1, s2], wait: 20s, start: [s1, s2]]");
    let output = desk.churnsim("fix a.yaml --out b.yaml");
    assert!(output.status == 1 && output.stdout.contains("These were tried"), "{}", output.both());
    assert!(desk.churnsim("run a.yaml").stdout.contains("fix:  churnsim fix a.yaml"));
}

#[test]
fn a_safe_procedure_needs_no_fix_and_no_file_is_overwritten() {
    let desk = Desk::new();
    desk.write("a.yaml", "vault: { version: 2.0.1 }\nsteps: [step_down: leader]");
    let output = desk.churnsim("fix a.yaml");
    assert!(output.status == 0 && output.stdout.contains("no fix is needed"), "{}", output.both());
    assert_eq!(desk.churnsim("fix a.yaml --out a.yaml").status, 2);
    assert_eq!(desk.churnsim("fix a.yaml --budget 0s").status, 1);
}

#[test]
fn steps_on_all_servers_at_once_become_a_loop() {
    for steps in [
        "- stop: servers  # first\n- upgrade:\n    node: servers  # second\n    to: 1.22.0\n- start: servers  # third",
        "- add: { servers: 3 }  # first\n- wait: 1m  # second\n- destroy: [s1, s2, s3]  # third",
    ] {
        let desk = Desk::new();
        let text = format!("consul: {{ version: 1.21.5 }}\nseeds: 5\nsteps:\n{steps}\n");
        mended(desk.write("a.yaml", text), "a.yaml");
        let written = desk.read("new/b.yaml");
        assert!(["for_each", "# first", "# second", "# third"].iter().all(|part| written.contains(part)), "{written}");
        assert!(desk.churnsim("runbook new/b.yaml").stdout.contains("the leader last"));
    }
}
