//! The scenarios and pages that ship with churnsim.

use crate::{Desk, PRODUCTS, repository};

#[test]
fn every_shipped_scenario_meets_its_expectation() {
    let output = Desk::new().churnsim("run @/scenarios");
    let failed: Vec<&str> = output.stdout.split("\n\n").filter(|scenario| scenario.contains("  FAIL  ")).collect();
    assert_eq!(output.status, 0, "{}{}", failed.join("\n\n"), output.stderr);
}

#[test]
fn safe_procedures_and_runbooks_pass_a_thousand_seeds() {
    let files = "@/scenarios/consul/safe-procedures.yaml @/scenarios/consul/runbooks/roll-upgrade.yaml";
    let output = Desk::new().churnsim(&format!("run {files} --seeds 1000"));
    assert_eq!(output.status, 0, "{}", output.stdout);
    let runbooks =
        ["rename", "readdress", "replace"].map(|verb| format!("@/scenarios/consul/runbooks/{verb}-server.yaml"));
    for version in ["1.7.3", "1.21.0", "2.0.1"] {
        let line = format!("run {} --variant base --seeds 1000 --set consul.version={version}", runbooks.join(" "));
        let output = Desk::new().churnsim(&line);
        assert_eq!(output.status, 0, "{}", output.both());
    }
}

#[test]
fn consuls_runbooks_for_keys_and_snapshots_pass_a_thousand_seeds() {
    let runbooks = ["rotate-gossip-key", "enable-gossip-encryption", "restore-snapshot"];
    let files = runbooks.map(|name| format!("@/scenarios/consul/runbooks/{name}.yaml")).join(" ");
    let output = Desk::new().churnsim(&format!("run {files} --variant base --seeds 1000"));
    assert_eq!(output.status, 0, "{}", output.stdout);
}

#[test]
fn consuls_rules_give_the_same_verdicts_in_full() {
    let output = Desk::new().churnsim("run @/scenarios/consul/rules --no-skip");
    assert_eq!(output.status, 0, "{}", output.stdout);
}

#[test]
fn nomads_and_vaults_safe_procedures_pass_a_thousand_seeds() {
    let files = "@/scenarios/nomad/safe-procedures.yaml @/scenarios/vault/safe-procedures.yaml";
    let output = Desk::new().churnsim(&format!("run {files} --seeds 1000"));
    assert_eq!(output.status, 0, "{}", output.stdout);
}

#[test]
fn the_main_command_fits_a_screen() {
    let files = "@/scenarios/consul/rename-server.yaml @/scenarios/consul/recreate-servers.yaml @/scenarios/clickhouse/scale-up.yaml";
    let said = Desk::new().churnsim(&format!("run {files}")).stdout;
    assert!(said.lines().count() <= 48, "{said}");
}

#[test]
fn the_aftermath_alone_finds_the_rename_fault() {
    let desk = Desk::new();
    let output = desk.churnsim("run @/examples/rename-plain.yaml --seeds 10");
    assert_eq!(output.status, 1);
    insta::assert_snapshot!(output.stdout.rsplit_once(" in ").unwrap().0);
    assert_eq!(desk.churnsim("run @/examples/rename-plain.yaml --set aftermath=false").status, 0);
}

#[test]
fn skipping_saves_over_99_of_100_events_and_keeps_the_verdict() {
    let replay = |flag| {
        Desk::new().churnsim(&format!("replay @/scenarios/consul/rename-server.yaml --seed 1 --json {flag}")).json()
    };
    let (skipped, full) = (replay(""), replay("--no-skip"));
    assert!(skipped["events"].as_u64().unwrap() * 100 < full["events"].as_u64().unwrap());
    let broken = |run: &serde_json::Value| {
        run["violations"].as_array().unwrap().iter().map(|v| v["invariant"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(broken(&skipped), broken(&full));
}

/// A change to these is a change to what seeds do. Accept it only with a change to the engine or a model.
#[test]
fn digests_are_the_same_on_every_machine() {
    let desk = Desk::new();
    desk.churnsim("run @/scenarios/consul/rename-server.yaml @/scenarios/consul/recreate-servers.yaml --seeds 2");
    let runs = desk.read("reports/latest/runs.csv");
    insta::assert_snapshot!(runs.lines().map(|line| line.rsplit('/').next().unwrap()).collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_reference_page_is_what_list_prints() {
    let page = Desk::new().churnsim("list --markdown").stdout;
    assert!(page == repository("docs/reference.md"), "run `cargo run -- list --markdown > docs/reference.md`");
}

#[test]
fn without_default_features_no_product_is_built() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let tree = cargo.args("tree --offline --no-default-features -p churnsim -e normal".split(' ')).output().unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    assert!(tree.contains("churnsim-scenario"), "{tree}");
    for product in PRODUCTS.into_iter().chain(["hashicorp"]) {
        assert!(!tree.contains(&format!("churnsim-{product}")), "{tree}");
    }
}
