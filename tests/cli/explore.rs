//! `churnsim explore`.

use crate::shrink::steps;
use crate::{Desk, repository};

fn clickhouse(operator: &str) -> Desk {
    let desk = Desk::new();
    desk.write("in/chi.yaml", repository("scenarios/clickhouse/chi.yaml"))
        .write("in/schema.sql", repository("scenarios/clickhouse/schema.sql"))
        .write("in/a.yaml", format!("clickhouse: {{ operator: {operator}, manifest: chi.yaml, schema: schema.sql }}"));
    desk
}

/// Explores until the invariant breaks, checks that the finding meets its expectation, and returns it.
fn find(desk: &Desk, invariant: &str, seed: u64) -> String {
    let output = desk.churnsim(&format!("explore in/a.yaml --runs 5000 --seed {seed} --find {invariant} --out {seed}"));
    assert_eq!(output.status, 1, "{}{}", output.stdout, output.stderr);
    assert_eq!(desk.churnsim(&format!("run {seed}")).status, 0);
    desk.read(&format!("{seed}/{}-1.yaml", invariant.replace('_', "-")))
}

#[test]
fn a_bare_cluster_gives_the_lookup_fault_in_six_steps_on_ten_search_seeds() {
    let desk = Desk::new();
    desk.write("in/a.yaml", "consul: { version: 2.0.0, servers: 3, clients: 2 }");
    for seed in 0..10 {
        let found = find(&desk, "leader_in_lookup", seed);
        assert!((1..=6).contains(&steps(&found).len()), "{found}");
    }
}

#[test]
fn bare_clusters_give_nomads_lookup_fault_and_vaults_false_health() {
    let desk = Desk::new();
    let found = find(desk.write("in/a.yaml", "nomad: { version: 1.11.3 }"), "leader_in_lookup", 0);
    assert!(found.contains("lookup map lacks its leader"), "{found}");
    let found = desk.write("b.yaml", "vault: { version: 2.0.1 }").churnsim("explore b.yaml --runs 200").stdout;
    assert!(found.contains("autopilot calls it healthy"), "{found}");
}

#[test]
fn a_manifest_and_a_schema_give_the_loader_failure_and_the_hole_in_its_fix() {
    let found = find(&clickhouse("0.27.1"), "new_replica_loads", 0);
    assert!(found.contains("CLUSTER_DOESNT_EXIST") && found.contains("manifest: ../in/chi.yaml"), "{found}");
    let found = find(&clickhouse("0.27.2"), "new_replica_loads", 0);
    assert!(found.contains("CLUSTER_DOESNT_EXIST"), "{found}");
}

#[test]
fn only_a_careless_search_strands_the_clients() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 0.5.0, clients: 2 }\nexplore: { steps: [recreate], length: 1 }");
    let search = |more| desk.churnsim(&format!("explore a.yaml --runs 100 {more}")).stdout;
    assert!(search("--set explore.keep_quorum=false").contains("No known Consul servers"));
    let careful = search("");
    assert!(careful.contains("in 100 runs") && !careful.contains("node: servers"), "{careful}");
}

#[test]
fn findings_are_the_same_at_any_jobs_and_overwrite_nothing() {
    let desk = clickhouse("0.27.1");
    desk.write("out/requests-succeed-1.yaml", "mine: true");
    let search = |jobs| desk.churnsim(&format!("explore in/a.yaml --runs 150 --seed 4 --jobs {jobs} --out out")).stdout;
    let first = search(1);
    assert!(first.contains("out/requests-succeed-2.yaml"), "{first}");
    // A file is named again only if it holds the very same text.
    assert_eq!(search(3), first);
    assert_eq!(desk.read("out/requests-succeed-1.yaml"), "mine: true");
    assert_eq!(desk.churnsim("run out").status, 0);
}

#[test]
fn careful_restarts_and_pauses_are_no_finding() {
    let desk = Desk::new();
    desk.write(
        "a.yaml",
        "consul: { version: 2.0.1, clients: 2 }\nexplore: { steps: [restart, stop, kill, pause, put, get] }",
    );
    let output = desk.churnsim("explore a.yaml --runs 200");
    assert_eq!(output.status, 0, "{}", output.stdout);
    assert!(output.stdout.contains("0 findings in 200 runs") && output.stdout.contains("no allowed move uses `get`"));
}

#[test]
fn a_users_own_moves_follow_the_first_steps() {
    let desk = Desk::new();
    desk.write(
        "in/a.yaml",
        "consul: { version: 2.0.1 }\nsteps: [kill: s1]\nexplore: { moves: [{ on: server, steps: [destroy: $node] }] }",
    );
    let found = find(&desk, "leader_available", 0);
    assert!(
        matches!(steps(&found)[..], [first, second] if first.contains("kill: s1") && second.contains("destroy: s"))
    );
}

#[test]
fn bad_input_is_refused() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 2.0.1 }");
    for (option, message) in [
        ("--set explore.steps=[restrat]", "did you mean `restart`?"),
        ("--set explore.steps=[get]", "no move to explore with"),
        ("--set explore.length=6..1", "a count of moves"),
        ("--set explore.keep_quorum=perhaps", "true or false"),
        ("--set 'explore.moves=[{ on: server, steps: [explode: $node] }]' --runs 5", "explode"),
        ("--set 'steps=[start: s1]'", "stuck before any move"),
        ("--find leader_in_lokup", "did you mean `leader_in_lookup`?"),
        ("--out a.yaml", "cannot write a.yaml"),
    ] {
        let output = desk.churnsim(&format!("explore a.yaml {option}"));
        assert_eq!(output.status, 2, "{option}");
        assert!(output.stderr.contains(message), "{}", output.stderr);
    }
}

#[test]
fn one_fault_is_one_finding_for_each_invariant_and_unreached_branches_are_listed() {
    let desk = Desk::new();
    desk.write(
        "a.yaml",
        "consul: { version: 2.0.1 }\nexplore: { steps: [leave, stop, kill, restart, rename], length: 1 }",
    );
    let said = desk.churnsim("explore a.yaml --runs 128").stdout;
    assert!(said.contains("voters-match-1.yaml") && !said.contains("voters-match-2.yaml"), "{said}");
    assert!(said.contains("likely cause: the leader removes a live peer"), "{said}");
    assert!(said.contains("\n  a member is pruned\n") && !said.contains("\n  a candidate wins\n"), "{said}");
}

#[test]
fn an_expr_that_fails_is_an_error_and_no_restless_run() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.7.3 }\ninvariants: { mine: { holds: { expr: s1.nothing } } }");
    let said = desk.churnsim("explore a.yaml --runs 3").stdout;
    assert!(said.contains("3 with an error") && !said.contains("came to rest"), "{said}");
}
