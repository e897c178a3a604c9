//! Rules that were read in source.

use churnsim_scenario::Outcome;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{BOOT_WITHOUT_CLUSTER, REPLICATED, SCHEMA, assert_refused, assert_steps_hold, run, sql, text};

#[test]
fn a_failed_job_cancels_those_that_depend_on_it_and_no_others() {
    let queue = sql("c1-0-0", "SYSTEM STOP DISTRIBUTED SENDS; INSERT INTO d.dist VALUES (1)");
    let later = r#"
- start: operator
- wait: 1h
- assert:
    expr: >-
      nodes["c1-0-0"].asynchronous_loader.filter(|job| job.status != "OK").map(|job| job.job + " " + job.status) ==
      ["load table d.dict CANCELED", "startup table d.dict CANCELED", "load table d.dist FAILED",
       "startup table d.dist CANCELED", "startup ddl worker CANCELED"]
- sql: { node: c1-0-0, query: SELECT * FROM d.agg }"#;
    let steps = &[&queue, BOOT_WITHOUT_CLUSTER, later].concat();
    assert_steps_hold(&text("", 1, SCHEMA, steps));
    assert_refused(
        &text("", 1, SCHEMA, &format!("{steps}\n- sql: {{ node: c1-0-0, query: DROP TABLE d.agg ON CLUSTER c1 }}")),
        "Code: 159.",
    );
}

#[test]
fn a_replicated_table_is_read_only_without_keeper() {
    let steps = "\n- stop: keeper\n- sql: { node: c1-0-0, query: SELECT * FROM t }\n- sql: { node: c1-0-0, query: INSERT INTO t VALUES (1) }";
    assert_refused(&text("", 2, REPLICATED, steps), "Code: 242.");
}

#[test]
fn a_row_is_lost_only_if_no_peer_has_fetched_it() {
    let is_lost = |fault| {
        let steps = format!(
            "\n- {fault}\n- sql: {{ node: c1-0-0, query: INSERT INTO t VALUES (1) }}\n- wait: 5s\n- delete_volume: c1-0-0"
        );
        run(&text("", 2, REPLICATED, &steps), 0)
            .violations
            .iter()
            .any(|violation| violation.invariant == "acked_writes_survive")
    };
    assert_eq!(["partition: [c1-0-1]", "wait: 1s"].map(is_lost), [true, false]);
}

#[test]
fn a_hung_server_is_killed_by_its_liveness_probe_and_keeps_its_address() {
    let steps = r#"
- pause: c1-0-1
- until: { not: { ready: c1-0-1 } }
  timeout: 10s
- until: { ready: c1-0-1 }
  timeout: 2m
- assert: { expr: 'nodes["c1-0-1"].restarts == 1' }
- assert: { not: { logged: { node: c1-0-1, text: the pod is created } } }"#;
    assert_steps_hold(&text("", 2, REPLICATED, steps));
}

#[test]
fn a_synchronous_load_that_outlasts_the_liveness_probe_never_ends() {
    let steps =
        "\n- slow: { node: c1-0-0, what: load, by: 3m }\n- kill: c1-0-0\n- until: { ready: c1-0-0 }\n  timeout: 1h";
    assert_refused(&text("async_load_databases: no", 1, REPLICATED, steps), "timed out");
    assert_steps_hold(&text("", 1, REPLICATED, steps));
}

#[test]
fn a_restarted_operator_unlists_the_host_that_it_was_adding() {
    let steps = r#"
- scale: { replicas: 2 }
- until: { phase: { name: finalize } }
- stop: operator
- until: { logged: { node: c1-0-0, text: "c1 = [c1-0-0 c1-0-1]" } }
- start: operator
- until: { phase: { name: statefulset, node: c1-0-0 } }
- delete_pod: c1-0-0
- until: { logged: { node: c1-0-0, text: "Starting ClickHouse, with c1 = [c1-0-0]" } }"#;
    assert_steps_hold(&text("", 1, REPLICATED, steps));
}

#[test]
fn requests_fail_while_replicated_tables_stay_read_only() {
    let broken = |steps| run(&text("", 2, REPLICATED, steps), 0).violation("requests_succeed").cloned();
    assert!(broken(" [stop: keeper]").unwrap().detail.contains("TABLE_IS_READ_ONLY"));
    assert!(broken(" [restart: { node: keeper, down: 30s }]").is_none());
    assert!(run(&text("", 2, REPLICATED, " [partition: [keeper]]"), 0).violation("follow_up").is_some());
}

#[test]
fn the_aftermath_outlasts_a_stale_cache() {
    let steps = "
- stale_config: { node: c1-0-0, lasts: 10m }
- scale: { replicas: 2 }
- until: { reconcile: Completed }";
    let run = run(&text("", 1, SCHEMA, steps), 0);
    assert!(run.violations.is_empty() && run.simulated.as_secs_f64() > 600.0, "{run:?}");
}

#[test]
fn a_stale_cache_keeps_the_version_that_it_had_and_never_goes_back() {
    let lists = |count| {
        format!(
            "\n- assert: {{ expr: 'nodes[\"c1-0-0\"].clusters.filter(|it| it.cluster == \"c1\").len() == {count}' }}"
        )
    };
    let grow = |count| format!("\n- scale: {{ replicas: {count} }}\n- wait: 5m");
    let stale = "\n- stale_config: { node: c1-0-0, lasts: 10m }\n- delete_pod: c1-0-0\n- wait: 1m";
    let steps = [&grow(2), stale, &lists(2), &grow(3), &lists(2), "\n- wait: 6m", &lists(3)].concat();
    assert_steps_hold(&text("", 1, SCHEMA, &steps));
    assert_refused(&text("", 1, SCHEMA, " [stale_config: { node: c1-0-0, lasts: 1m, behind: 1h }]"), "pod");
}

const SAFE: [&str; 7] = [
    "scale: { replicas: 3 }",
    "scale: { replicas: 2 }",
    "scale: { shards: 2 }",
    "apply: { spec: { restart: RollingUpdate } }",
    "apply: { spec: { configuration: { settings: { mark_cache_size: 1 } } } }",
    "delete_pod: c1-0-1",
    "restart: operator",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn careful_procedures_pass_and_repeat(steps in prop::collection::vec(prop::sample::select(&SAFE[..]), 1..5), seed in 0..1000u64) {
        let steps: String = steps.iter().map(|step| format!("\n- {step}\n- until: {{ all: [settled, reconcile: Completed] }}\n  timeout: 30m")).collect();
        let text = text("", 2, SCHEMA, &steps);
        let first = run(&text, seed);
        prop_assert_eq!(first.outcome(), Outcome::Pass, "{:?}", first);
        prop_assert_eq!(first.digest, run(&text, seed).digest);
    }
}
