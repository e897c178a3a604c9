//! Ten boots that were observed on embedded ClickHouse 25.8.2.1, which loads synchronously.

use crate::{BOOT_WITHOUT_CLUSTER, SCHEMA, assert_refused, assert_steps_hold, sql, text};

const QUEUE: &str = "\n- sql: { node: c1-0-0, query: SYSTEM STOP DISTRIBUTED SENDS; INSERT INTO d.dist VALUES (1) }";
const QUEUE_FOR_SHARD_2: &str = "
- scale: { shards: 2 }
- until: settled
- partition: [c1-1-0]
- repeat: { times: 30, steps: [sql: { node: c1-0-0, query: INSERT INTO d.dist VALUES (1) }] }
- wait: 1m
- scale: { shards: 1 }
- until: { reconcile: Completed }";
const BOOT: &str = "\n- delete_pod: c1-0-0\n- wait: 8s";
const ALL_JOBS_OK: &str = r#"
- assert: { expr: 'let jobs = nodes["c1-0-0"].asynchronous_loader; jobs.len() > 0 && jobs.all(|job| job.status == "OK")' }"#;
const FAILS_TO_OPEN: &str = r#"
- assert: { logged: { node: c1-0-0, text: "Application: Code: 722." } }
- assert: { logged: { node: c1-0-0, text: "Code: 695. Load job 'load table d.dist' failed: Code: 701." } }
- assert: { not: { query_ok: { node: c1-0-0, query: SELECT 1 } } }"#;

fn boots(schema: &str, steps: &[&str]) -> String {
    text("async_load_databases: false", 1, schema, &steps.concat())
}

#[test]
fn an_empty_disk_without_the_cluster_refuses_the_table_and_the_view() {
    let statements: Vec<&str> = SCHEMA.split(';').collect();
    let creates = |picks: &[usize]| {
        let query = picks.iter().map(|&index| statements[index]).collect::<Vec<_>>().join(";");
        boots("CREATE DATABASE d", &[BOOT_WITHOUT_CLUSTER, &sql("c1-0-0", &query)])
    };
    assert_refused(&creates(&[0, 1]), "Code: 701. Requested cluster 'c1' not found");
    assert_steps_hold(&creates(&[0, 2, 3]));
    assert_refused(&creates(&[0, 2, 3, 4]), "Code: 60.");
}

#[test]
fn an_empty_disk_with_a_cluster_that_lacks_the_host_takes_every_create() {
    let boot = r#"
- scale: { replicas: 2 }
- until: { query_ok: { node: c1-0-1, query: SELECT 1 } }
- assert: { expr: 'nodes["c1-0-1"].clusters.all(|row| !row.is_local)' }"#;
    assert_steps_hold(&boots("CREATE DATABASE d", &[boot, &sql("c1-0-1", &format!("CREATE DATABASE d; {SCHEMA}"))]));
}

#[test]
fn a_schema_without_a_queue_opens_without_the_cluster() {
    let state = r#"
- assert: { expr: 'nodes["c1-0-0"].asynchronous_loader.filter(|job| job.job != "startup ddl worker").len() == 12' }
- { sql: { node: c1-0-0, query: "SELECT dictGet('d.dict', 'ts', 1)" }, must_fail: true }
- assert: { expr: 'nodes["c1-0-0"].dictionaries[0].status == "FAILED" && nodes["c1-0-0"].cluster_doesnt_exist_errors > 0' }"#;
    assert_steps_hold(&boots(SCHEMA, &[BOOT_WITHOUT_CLUSTER, ALL_JOBS_OK, state]));
    for query in ["SELECT * FROM d.dist", "SELECT dictGet('d.dict', 'ts', 1)"] {
        assert_refused(&boots(SCHEMA, &[BOOT_WITHOUT_CLUSTER, &sql("c1-0-0", query)]), "says: Code: 701.");
    }
}

#[test]
fn a_queued_file_without_the_cluster_fails_to_open() {
    assert_steps_hold(&boots(SCHEMA, &[QUEUE, BOOT_WITHOUT_CLUSTER, FAILS_TO_OPEN]));
}

#[test]
fn that_same_disk_is_healthy_with_the_cluster() {
    let healthy = r#"
- start: operator
- wait: 20m
- assert: { expr: 'nodes["c1-0-0"].dictionaries[0].status == "LOADED" && nodes["c1-0-0"].view_refreshes[0].exception == ""' }"#;
    assert_steps_hold(&boots(SCHEMA, &[QUEUE, BOOT_WITHOUT_CLUSTER, FAILS_TO_OPEN, healthy, ALL_JOBS_OK]));
}

#[test]
fn a_queued_file_opens_with_a_cluster_that_lacks_the_host() {
    let boot = r#"
- leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
- scale: { replicas: 2 }
- until: { query_ok: { node: c1-0-1, query: SELECT 1 } }
- assert: { expr: 'nodes["c1-0-1"].clusters.all(|row| !row.is_local)' }"#;
    assert_steps_hold(&boots(SCHEMA, &[boot, &ALL_JOBS_OK.replace("c1-0-0", "c1-0-1")]));
}

#[test]
fn a_file_for_a_shard_that_is_gone_stays() {
    let stays = "\n- wait: 5m\n- assert: { expr: 'nodes[\"c1-0-0\"].tables.some(|table| table.queued_inserts > 0)' }";
    assert_steps_hold(&boots(SCHEMA, &[QUEUE_FOR_SHARD_2, BOOT, ALL_JOBS_OK, stays]));
}

#[test]
fn an_emptied_queue_opens_without_the_cluster() {
    assert_steps_hold(&boots(
        SCHEMA,
        &[QUEUE, &sql("c1-0-0", "TRUNCATE TABLE d.dist"), BOOT_WITHOUT_CLUSTER, ALL_JOBS_OK],
    ));
}

/// The model has no `broken/` directory. A file that will never be sent stands in for one there.
#[test]
fn a_file_that_cannot_be_sent_fails_to_open_without_the_cluster() {
    assert_steps_hold(&boots(SCHEMA, &[QUEUE_FOR_SHARD_2, BOOT_WITHOUT_CLUSTER, FAILS_TO_OPEN]));
}

#[test]
fn attaching_a_queued_table_needs_the_cluster() {
    let steps = [
        QUEUE,
        &sql("c1-0-0", "DETACH TABLE d.dist PERMANENTLY"),
        BOOT_WITHOUT_CLUSTER,
        &sql("c1-0-0", "ATTACH TABLE d.dist"),
    ];
    assert_refused(&boots(SCHEMA, &steps), "Code: 701.");
}
