//! `new`, `schema`, `completions`, and what `check` foresees.

use serde_json::Value;

use crate::{Desk, PRODUCTS};

fn yaml(text: &str) -> Value {
    let mut value: serde_yaml_ng::Value = serde_yaml_ng::from_str(text).unwrap();
    value.apply_merge().unwrap();
    serde_json::to_value(value).unwrap()
}

fn faults(schema: &Value, scenario: &Value) -> Vec<String> {
    let config = jsonschema_valid::Config::from_schema(schema, None).unwrap();
    config.validate(scenario).err().into_iter().flatten().map(|fault| fault.to_string()).collect()
}

#[test]
fn starters_run_and_replace_nothing() {
    let desk = Desk::new();
    assert_eq!(PRODUCTS.map(|product| desk.churnsim(&format!("new {product}")).status), [0; 4]);
    assert_eq!(desk.churnsim("new kubernetes").status, 0);
    let output = desk.churnsim("run");
    assert!(output.status == 0 && output.stdout.contains("10 of 10 expectations met"), "{}", output.stdout);
    assert_eq!(desk.churnsim("new consul -").stdout, desk.read("scenarios/consul.yaml"));
    assert_eq!((desk.write("a.yaml", "mine").churnsim("new consul a.yaml").status, &*desk.read("a.yaml")), (2, "mine"));
    assert!(desk.churnsim("new consol").stderr.contains("did you mean `consul`?"));
}

#[test]
fn every_shipped_scenario_fits_the_schema() {
    let desk = Desk::new();
    let schema = desk.churnsim("schema").json();
    let starters = PRODUCTS.map(|system| format!("@/sim/{system}/src/system/starter.yaml"));
    let checked = desk.churnsim(&format!("check @/scenarios {}", starters.join(" ")));
    assert!(jsonschema_valid::Config::from_schema(&schema, None).unwrap().validate_schema().is_ok());
    let paths: Vec<_> =
        checked.stdout.lines().filter_map(|line| line.strip_prefix("ok    ")?.split(" (").next()).collect();
    assert!(paths.len() > 50, "{}", checked.stderr);
    let unfit =
        |path: &&str| faults(&schema, &yaml(&crate::repository(path))).first().map(|fault| format!("{path}: {fault}"));
    let unfit: Vec<String> = paths.iter().filter_map(unfit).collect();
    assert!(unfit.is_empty(), "{}", unfit.join("\n"));
}

#[test]
fn the_schema_rejects_slips() {
    let schema = Desk::new().churnsim("schema").json();
    let fits = |rest| faults(&schema, &yaml(&format!("consul: {{ version: 1.7.3 }}\n{rest}"))).is_empty();
    assert!(fits("steps: [leave: s1, heal, until: { not: { voters: 3 } }]"));
    for slip in [
        "step: []",
        "clickhouse: {}",
        "steps: [leav: s1]",
        "steps: [unseal: s1]",
        "steps: [wait: 30]",
        "steps: [recreate: { node: s1 }]",
        "steps: [until: { not: { votters: 3 } }]",
        "expect: { violate: [assert] }",
        "variants: { a: { steps: [leav: s1] } }",
        "variants: { a: { consul: { behaviour: { nothing: true } } } }",
    ] {
        assert!(!fits(slip), "{slip}");
    }
}

#[test]
fn completions_know_the_commands_and_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Desk::new().churnsim(&format!("completions {shell}")).stdout;
        assert!(script.contains("merge") && script.contains("fail-fast"), "{shell}");
    }
}

#[test]
fn check_catches_what_can_be_known_early() {
    let check = |rest: &str| {
        Desk::new().write("a.yaml", format!("consul: {{ version: 1.7.3 }}\n{rest}")).churnsim("check a.yaml")
    };
    for (slip, why) in [
        ("steps: [kill: s9]", "unknown node `s9`"),
        ("steps: [delete_pod: s1]", "`delete_pod`"),
        ("steps: [stop: s2, wait: 1s, wipe: s1]", "`s1` is still running"),
        ("variants: { a: { steps: [wipe: { node: s1 }] } }", "`s1` is still running"),
        ("steps: [put: s2, stop: s1, start: s1, wipe: s1]", "`s1` is still running"),
        ("steps: [for_each: { node: servers, as: it, steps: [wipe: it] }]", "`it` is still running"),
        ("begin: stopped\nsteps: [start: s1, wipe: s1]", "`s1` is still running"),
        ("explore: { steps: [restrat] }", "did you mean `restart`?"),
        ("invariants: { no_flapping: off }\nexpect: { holds: no_flapping }", "switched off"),
        ("steps: [assert: { expr: '1 +' }]", "a.yaml:2:"),
    ] {
        let output = check(slip);
        assert!(output.status == 2 && output.stderr.contains(why), "{slip}: {}", output.stderr);
    }
    for fine in [
        "steps: [leave: s1, wipe: s1]",
        "steps: [kill: leader, wipe: s1]",
        "begin: stopped\nsteps: [wipe: s1]",
        "steps: [for_each: { node: servers, as: it, steps: [stop: it, wipe: it, start: it] }]",
        "steps: [one_of: [[kill: s1], [leave: s1]], wipe: s1]",
        "steps: [{ wipe: s1, must_fail: true }]",
    ] {
        assert_eq!(check(fine).status, 0, "{fine}");
    }
}

#[test]
#[should_panic(expected = "on 1 of 1 seed (leader_in_lookup)")]
fn a_missed_expectation_fails_a_test_with_its_verdict() {
    let desk = Desk::new();
    desk.write("a.yaml", crate::repository("examples/rename-plain.yaml") + "\nseeds: 1");
    churnsim::assert_met(&churnsim::systems(), desk.0.path().join("a.yaml"));
}

#[test]
fn a_step_that_can_have_no_effect_gets_a_note() {
    let check = |steps: &str| {
        Desk::new()
            .write("a.yaml", format!("consul: {{ version: 1.7.3 }}\nsteps: [{steps}]"))
            .churnsim("check a.yaml")
            .stdout
    };
    assert!(check("restart: s1, rename: s1").contains("no later step starts s1"));
    assert!(check("drop: { from: s1, port: 8031 }").contains("port 8031 does nothing"));
    assert!(!check("rename: s1, restart: s1, drop: { from: s1, port: 8301 }").contains("note"));
}

#[test]
fn a_fault_of_one_variant_names_it() {
    let desk = Desk::new();
    desk.write(
        "a.yaml",
        "consul: { version: 1.7.3 }\nsteps: [restart: s3]\nvariants: { small: { consul: { servers: 1 } } }",
    );
    assert!(desk.churnsim("check a.yaml").stderr.contains("in the variant `small`"));
    assert!(desk.churnsim("run").stderr.contains("churnsim new"));
}

#[test]
fn set_autopilot_reads_a_file() {
    let desk = Desk::new();
    let steps = "[set_autopilot: { config: a.hcl }, kill: s3, wait: 5m, assert: { voters: 3 }]";
    desk.write("a.yaml", format!("consul: {{ version: 1.7.3 }}\naftermath: false\nsteps: {steps}"));
    let breaks = |flag| {
        desk.write("a.hcl", format!("autopilot {{ cleanup_dead_servers = {flag} }}"));
        desk.churnsim("replay a.yaml --seed 0").stdout.contains("assert breaks")
    };
    assert_eq!([true, false].map(breaks), [true, false]);
}
