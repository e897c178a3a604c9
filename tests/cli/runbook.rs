//! `churnsim runbook`.

use std::process::Command;

use crate::Desk;

fn script(runbook: &str) -> String {
    let mut is_code = false;
    let lines = runbook.lines().filter(|line| {
        is_code ^= line.starts_with("```");
        is_code && !line.starts_with("```")
    });
    lines.map(|line| format!("{line}\n")).collect()
}

fn bash(desk: &Desk, flags: &str, script: &str) -> crate::Output {
    desk.write("a.sh", script).finish(Command::new("bash").args([flags, "a.sh"]))
}

#[test]
fn every_shipped_runbook_is_valid_bash() {
    for product in crate::PRODUCTS {
        for entry in std::fs::read_dir(format!("{}/scenarios/{product}/runbooks", env!("CARGO_MANIFEST_DIR"))).unwrap()
        {
            let desk = Desk::new();
            let output = desk.churnsim(&format!("runbook {} --set seeds=3", entry.unwrap().path().display()));
            assert!(output.stdout.contains("### 1."), "{}", output.both());
            let checked = bash(&desk, "-n", &script(&output.stdout));
            assert_eq!(checked.status, 0, "{}{}", checked.stderr, output.stdout);
        }
    }
}

#[test]
fn a_name_reaches_its_command_as_one_word() {
    let name = "a b'; echo `id` $(id) ```";
    let state = format!(
        "s1: {{ address: 10.1.0.1, raft: leader }}, s2: {{}}, s3: {{}}, c1: {{ name: {name:?}, status: failed }}"
    );
    let desk = Desk::new();
    desk.write(
        "a.yaml",
        format!("consul: {{ version: 1.21.5, state: {{ {state} }} }}\nseeds: 3\nsteps: [force_leave: c1]"),
    );
    let runbook = desk.churnsim("runbook a.yaml").stdout;
    let stand_ins = "ssh() { echo \"on $1\"; eval \"$2\"; }\nconsul() { printf '[%s]' \"$@\"; }\n";
    let said = bash(&desk, "-e", &[stand_ins, &script(&runbook)].concat()).both();
    assert_eq!(said, format!("on 10.1.0.1\n[force-leave][-prune=false][--][{name}]"), "{runbook}");
}

#[test]
fn what_the_scenario_does_not_give_is_a_variable_and_a_failure_is_said_first() {
    let desk = Desk::new();
    desk.write("a.yaml", "nomad: { version: 1.11.3 }\nseeds: 12\nsteps: [restart: leader, restart: [s1, s2]]");
    let output = desk.churnsim("runbook a.yaml");
    for part in
        ["This procedure does not pass", "unit \"${LEADER_ADDRESS:?}\" stop", "${S2_ADDRESS:?the address of s2}"]
    {
        assert!(output.status == 1 && output.stdout.contains(part), "{}", output.both());
    }
    assert!(!output.stdout.contains("10.0.0."));
}
