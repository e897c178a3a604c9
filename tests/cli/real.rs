//! `churnsim real`. The ignored tests need root, and Consul 1.7.3 at the path in `CONSUL_BINARY`.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Desk, Output};

const SECRET: &str = "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2U=";

/// What the command says of a scenario, which it must refuse.
fn refusal(scenario: &str, flags: &str) -> String {
    let output = Desk::new().write("a.yaml", scenario).churnsim(&format!("real a.yaml --binary absent {flags}"));
    assert_eq!((output.status, output.stdout.as_str()), (2, ""), "{}", output.stderr);
    output.stderr
}

#[test]
fn all_that_real_agents_cannot_do_is_refused_at_once() {
    let scenario = "
consul: { version: 1.4.0, behaviour: { guarded_lookup_remove: true }, config: { raft_trailing_logs: 5 } }
budget: { elections: 1 }
network: { latency: 50ms }
invariants: { mine: { holds: { not: acked_writes_survive } } }
steps:
  - upgrade: { node: s1, to: 1.5.0 }
  - delay: { from: s1, by: 1s }
  - repeat: { times: 2, steps: [make_leader: s2] }
  - until: { any: [leader, { expr: 'true' }] }
";
    insta::assert_snapshot!(refusal(scenario, ""));
}

#[test]
fn a_long_wait_needs_its_flag() {
    for steps in ["wait: 25h", "{ until: leader, timeout: 1h }", "repeat: { times: 40, steps: [wait: 1m] }"] {
        let scenario = format!("consul: {{ version: 1.7.3 }}\nsteps:\n  - {steps}");
        assert!(refusal(&scenario, "").contains("pass --long-waits"), "{steps}");
        assert!(refusal(&scenario, "--long-waits").contains("there is no file absent"), "{steps}");
    }
}

#[test]
fn too_many_hosts_and_an_unknown_variant_are_refused() {
    assert!(refusal("consul: { version: 1.7.3, clients: 500 }", "").contains("limit of 100 real ones"));
    assert!(refusal("consul: { version: 1.7.3 }", "--variant other").contains("no variant `other`"));
}

#[test]
fn a_refusal_does_not_quote_a_secret() {
    let step = format!("until: {{ any: [{{ expr: 'true' }}, {{ logged: {{ node: s1, text: 'secret {SECRET}' }} }}] }}");
    let said = refusal(&format!("consul: {{ version: 1.7.3, config: {{ encrypt: {SECRET} }} }}\nsteps: [{step}]"), "");
    assert!(said.contains("`expr`") && !said.contains(SECRET), "{said}");
}

#[test]
fn every_cross_check_can_be_run_for_real() {
    let output = Desk::new().churnsim("real @/scenarios/consul/cross-check --binary absent");
    assert_eq!(output.stderr.trim(), "error: there is no file absent");
}

fn binary() -> String {
    std::env::var("CONSUL_BINARY").expect("CONSUL_BINARY must hold the path of Consul 1.7.3")
}

/// A quick cluster of three servers and a client, booted and then put through the steps.
fn scenario(steps: &str) -> String {
    format!(
        "consul:
  version: 1.7.3
  clients: 1
  config: {{ encrypt: {SECRET}, acl: {{ tokens: {{ agent: {SECRET} }} }}, performance: {{ raft_multiplier: 1 }} }}
begin: stopped
aftermath: false
seeds: 10
steps:
  - start: servers
  - until: leader
  - start: c1
  - until: {{ registered: all }}{steps}"
    )
}

fn run(desk: &Desk, steps: &str, flags: &str) -> Output {
    desk.write("a.yaml", scenario(steps)).churnsim(&format!("real a.yaml --binary '{}' {flags}", binary()))
}

/// How many processes have the desk as their working directory.
fn processes_at(desk: &Desk) -> usize {
    let (all, place) = (std::fs::read_dir("/proc").unwrap().flatten(), desk.0.path().canonicalize().unwrap());
    all.filter(|entry| std::fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == place)).count()
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let has_held = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        holds()
    });
    assert!(has_held, "{what}");
}

#[test]
#[ignore = "needs Consul"]
fn a_partition_moves_the_leader_and_no_secret_is_written() {
    let steps = "
  - put: { node: c1, key: a/b, value: x }
  - { partition: [leader], as: old }
  - { until: leader, measure: election }
  - assert: { not: { leader: old } }
  - { put: old, must_fail: true }
  - get: { node: leader, key: a/b, value: x }
  - { get: { node: leader, key: a/b, value: y }, must_fail: true }";
    let desk = Desk::new();
    let output = run(&desk, &format!("{steps}\ninvariants: {{ voters_match: off }}"), "--runs 2");
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    assert!(output.stdout.contains("unobserved: leader_in_lookup"));
    assert_eq!(desk.read("reports/real/measures.csv").matches(",election,").count(), 2);
    assert!(desk.read("reports/real/logs/a/run-1/s1.log").contains("Consul agent running!"));
    assert!(desk.read("reports/real/logs/a/run-1/s1.json").contains("\"disable_update_check\": true"));
    let files = walkdir::WalkDir::new(desk.0.path().join("reports")).into_iter().flatten();
    let written = files.filter_map(|file| std::fs::read_to_string(file.path()).ok());
    assert!(written.chain([output.stdout, output.stderr]).all(|text| !text.contains(SECRET)));
    assert_eq!(processes_at(&desk), 0);
}

#[test]
#[ignore = "needs Consul"]
fn the_lookup_fault_shows_on_real_agents_once_the_renamed_server_leads() {
    let steps = "
  - make_leader: s1
  - kill: s2
  - wipe: s2
  - rename: s2
  - start: s2
  - until: { all: [{ voter: s2 }, { member: { name: s2, status: left, seen_by: s1 } }] }
  - make_leader: s2
  - wait: 15s
invariants: { requests_succeed: off, catalog_matches_agents: off }
expect: { violates: [leader_in_lookup], holds: [one_leader_per_term, no_flapping] }";
    let output = run(&Desk::new(), steps, "");
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
    assert!(output.stdout.contains("follows s2-2 and lists it as alive"), "{}", output.stdout);
}

#[test]
#[ignore = "needs Consul"]
fn a_real_violation_fails_the_command() {
    let output = run(
        &Desk::new(),
        "\n  - kill: followers\ninvariants: { leader_available: { within: 20s }, requests_succeed: off, voters_match: off, catalog_matches_agents: off }",
        "",
    );
    assert_eq!(output.status, 1, "{}{}", output.stdout, output.stderr);
    assert!(output.stdout.contains("real run 0: leader_available broke"), "{}", output.stdout);
}

#[test]
#[ignore = "needs Consul"]
fn an_expectation_of_what_is_unobserved_is_not_met() {
    let output = run(&Desk::new(), "\nexpect: { holds: [leader_in_lookup] }", "");
    assert_eq!(output.status, 1, "{}{}", output.stdout, output.stderr);
    assert!(output.stdout.contains("`expect` names what is unobserved: leader_in_lookup"), "{}", output.stdout);
}

#[test]
#[ignore = "needs Consul"]
fn a_binary_of_another_version_is_refused() {
    let output = run(&Desk::new(), "", "--set consul.version=1.15.4");
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("pass --set consul.version=1.7.3"), "{}", output.stderr);
}

#[test]
#[ignore = "needs Consul"]
fn no_process_outlives_ctrl_c_or_a_kill() {
    for (signal, whole_group) in [("INT", true), ("KILL", false)] {
        let desk = Desk::new();
        desk.write("a.yaml", scenario("\n  - pause: s1\n  - wait: 20m"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_churnsim"));
        command.args(["real", "a.yaml", "--binary", &binary()]).current_dir(desk.0.path());
        let mut child = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
        eventually("the agents start", || desk.0.path().join("reports/real/logs/a/run-0/c1.log").exists());
        assert!(processes_at(&desk) > 4);
        let target = format!("{}{}", if whole_group { "-" } else { "" }, child.id());
        assert!(Command::new("kill").args(["-s", signal, "--", &target]).status().unwrap().success());
        assert!(!child.wait().unwrap().success());
        eventually("every process ends", || processes_at(&desk) == 0);
    }
}
