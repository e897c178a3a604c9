//! Users' own manifests and DDL.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{SCHEMA, assert_refused, assert_steps_hold, error, parse, text};

#[test]
fn a_dump_is_read_in_any_order_case_and_quoting() {
    let dump = "
        -- the view; it comes first
        create view `my db`.`A view` as select * from `my db`.\"all\" /* ; FROM nowhere */ where s = 'FROM x;';
        CREATE TABLE `my db`.all (`s` String COMMENT 'it''s') ENGINE = Distributed('{cluster}', 'my db', 'local');
        Create Table `my db`.local UUID '0' (`s` String CODEC(ZSTD(1))) engine=MergeTree() ORDER BY tuple();";
    let read = "\n- sql: { node: c1-0-1, query: \"SELECT * FROM `my db`.`A view`\" }";
    assert_steps_hold(&text("", 2, dump, read));
    let drop = format!("\n- sql: {{ node: hosts, query: \"DROP TABLE `my db`.local\" }}{read}");
    assert_refused(&text("", 2, dump, &drop), "Code: 279.");
}

#[test]
fn what_real_dumps_hold_boots() {
    let schemas = [
        "CREATE DATABASE default ENGINE = Atomic",
        "CREATE TABLE log AS system.query_log ENGINE = Distributed('all-clusters', system, query_log)",
        "CREATE DATABASE pg ENGINE = PostgreSQL('h', 'd', 'u', 'p'); CREATE VIEW v AS SELECT * FROM pg.t",
        "CREATE TABLE t (`from` String) ENGINE = Log; CREATE VIEW v AS SELECT t.from AS sender FROM t",
        "CREATE VIEW v AS SELECT dictGet(concat('a', 'b'), 'x', 1)",
        "CREATE TABLE t (x UInt8) ENGINE = ReplicatedMergeTree('/t', '{server_uuid}') ORDER BY x",
        "CREATE TABLE t (x UInt8) ENGINE = ReplicatedMergeTree('/{all-sharded-shard}/t', 'r') ORDER BY x",
        "CREATE TABLE t (x UInt8) ENGINE = Distributed(elsewhere, a, b)",
        "CREATE TABLE t (x UInt8) ENGINE = Log; DETACH TABLE IF EXISTS t; ATTACH TABLE IF NOT EXISTS t",
    ];
    for schema in schemas {
        let run = crate::run(
            &text("remote_servers/elsewhere/shard/replica/host: x", 2, schema, " [scale: { replicas: 3 }]"),
            0,
        );
        assert_eq!(run.outcome(), churnsim_scenario::Outcome::Pass, "{schema}: {run:?}");
    }
}

#[test]
fn null_takes_a_setting_away() {
    let steps = "
- apply: { spec: { configuration: { settings: { new: null } } } }
- until: { reconcile: Completed }
- apply: { spec: { configuration: { settings: {} }, taskID: 2 } }
- until: { reconcile: Completed }
- assert: { expr: 'nodes[\"c1-0-0\"].restarts == 0' }";
    assert_steps_hold(&text("", 1, SCHEMA, steps));
}

#[test]
fn faults_in_the_input_are_named() {
    let cases = [
        (text("", 1, "CREATE TABLE t ON CLUSTER c2 (a Int8) ENGINE = Log", " []"), "no cluster `c2`"),
        (text("", 1, "CREATE TABLE t (a String DEFAULT 'x", " []"), "invalid SQL"),
        (text("", 1, SCHEMA, " [scale: { cluster: c2, replicas: 2 }]"), "c2"),
        (text("", 1, SCHEMA, " [scale: { shards: 200, replicas: 200 }]"), "limit of 10000 hosts"),
        (text("", 1, SCHEMA, " [apply: { spec: { configuraton: {} } }]"), "configuration"),
        (text("", 1, SCHEMA, " [delete_pod: c1-0-1]"), "c1-0-1"),
        (text("", 1, SCHEMA, " [rename: c1-0-0]"), "rename"),
        (text("", 1, "CREATE TABLE t (a Int8) ENGINE = MergeTre ORDER BY a", " []"), "MergeTree"),
        (text("", 1, "CREATE DATABASE d ENGINE = Atomik", " []"), "Atomic"),
        (
            text("", 1, "CREATE TABLE t (a Int8) ENGINE = ReplicatedMergeTree('/{layer}', 'r') ORDER BY a", " []"),
            "layer",
        ),
        (text("", 1, SCHEMA, " []").replace("replicasCount", "replicaCount"), "replicasCount"),
        (text("", 1, SCHEMA, " []").replace("reclaimPolicy", "reclaimPolicies"), "reclaimPolicy"),
        (text("", 1, SCHEMA, " [apply: { spec: { defaults: { storageManagment: {} } } }]"), "storageManagement"),
    ];
    for (text, expected) in cases {
        assert!(error(&text).contains(expected), "{}", error(&text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_ddl_is_refused_or_runs_without_a_fault(at in 0..SCHEMA.len(), cut in 0..30usize, filler in "[ ();,'`.é]{0,3}") {
        let schema = format!("{}{filler}{}", &SCHEMA[..at], &SCHEMA[(at + cut).min(SCHEMA.len())..]);
        if let Ok(scenario) = parse(&text("", 1, &schema, " []")) {
            prop_assert!(scenario.variants[0].run(0, &Default::default()).error.is_none());
        }
    }
}

#[test]
fn each_branch_of_one_of_edits_the_manifest_as_it_was_before() {
    let replace = "apply: { spec: { configuration: { clusters: [{ name: c2 }] } } }";
    let steps = format!(
        " [one_of: [[{replace}], [scale: {{ cluster: c1, shards: 2 }}]], scale: {{ replicas: 2 }}, delete_pod: [c1-1-1, c2-0-1]]"
    );
    crate::parse(&crate::text("", 1, crate::SCHEMA, &steps)).map(drop).unwrap_or_else(|errors| panic!("{errors}"));
}

#[test]
fn reconcile_is_read_under_both_names_and_what_it_lacks_is_refused() {
    for section in ["reconcile", "reconciling"] {
        let with = |keys: &str| {
            text("", 1, SCHEMA, " [scale: { shards: 1 }]")
                .replace(", reclaimPolicy: Retain", "")
                .replace("replicasCount: 1", "shardsCount: 2")
                .replace("      defaults:", &format!("      {section}: {{ {keys} }}\n      defaults:"))
        };
        let retained = with("cleanup: { unknownObjects: { pvc: Retain } }, host: { wait: { queries: yes } }");
        assert!(crate::run(&retained, 0).violation("acked_writes_survive").is_none());
        needs_ignore(&with("host: { wait: { exclude: no } }"), "reconcile_waits");
        needs_ignore(&with("statefulSet: { update: { timeout: 1 } }"), "operator_only");
    }
}

/// It is refused with the advice to ignore `name`, and is then read.
#[track_caller]
fn needs_ignore(text: &str, name: &str) {
    assert!(error(text).contains(&format!("`ignore: [{name}]`")), "{}", error(text));
    assert!(parse(&format!("{text}\nignore: [{name}]")).is_ok());
}

#[test]
fn a_step_may_change_only_modelled_and_harmless_fields() {
    let applying = |spec: &str| text("", 2, SCHEMA, &format!(" [apply: {{ spec: {{ {spec} }} }}]"));
    for (spec, name) in [
        ("configuration: { users: { app/networks/ip: 10.0.0.1 } }", "users"),
        ("configuration: { settings: { tcp_port: 9001 } }", "settings"),
        ("configuration: { files: { config.d/a.xml: x } }", "files"),
        ("configuration: { zookeeper: { nodes: [{ host: keeper }, { host: second }] } }", "zookeeper"),
        ("configuration: { settings: { max_memory_usage: 1 } }", "settings"),
        ("configuration: { settings: { path: /data/ } }", "data_path"),
        ("troubleshoot: true", "troubleshoot"),
        ("configuration: { settings: { prometheus/port: 8123 } }", "listeners"),
    ] {
        needs_ignore(&applying(spec), name);
    }
    assert!(parse(&applying("taskID: 2, configuration: { settings: { logger/level: debug } }")).is_ok());
}

#[test]
fn a_statement_whose_effect_is_not_modelled_is_refused() {
    for (query, name) in [
        ("ALTER TABLE d.rmt MODIFY TTL ts + INTERVAL 1 DAY", "columns"),
        ("ALTER TABLE d.rmt DELETE WHERE 1", "mutations"),
        ("INSERT INTO FUNCTION remote(c1, d, rmt) SELECT * FROM d.rmt", "mutations"),
        ("SYSTEM STOP FETCHES", "background_work"),
        ("ALTER TABLE d.rmt ON CLUSTER c1 ADD CONSTRAINT no CHECK 0", "columns"),
        ("REVOKE ALL ON *.* FROM default", "users"),
    ] {
        needs_ignore(&text("", 1, SCHEMA, &format!(" [sql: {{ node: hosts, query: '{query}' }}]")), name);
    }
}

#[test]
fn a_shard_without_a_serving_replica_is_an_outage() {
    let impact = |replicas| crate::run(&text("", replicas, SCHEMA, " [delete_pod: c1-0-0]"), 0).impact.unwrap();
    assert!(impact(1).outage.as_secs_f64() > 1.0 && impact(1).has_recovered);
    assert_eq!(
        [2, 3].map(|replicas| (impact(replicas).outage.as_micros(), impact(replicas).least_tolerance)),
        [(0, 0), (0, 1)]
    );
}

#[test]
fn an_image_may_change_only_to_a_clickhouse_that_is_no_older() {
    let pod = |image| format!("podTemplates: [{{ name: p, spec: {{ containers: [{{ image: '{image}' }}] }} }}]");
    let changing_to = |image| {
        text("", 1, SCHEMA, &format!(" [apply: {{ spec: {{ templates: {{ {} }} }} }}]", pod(image)))
            .replace("{ dataVolumeClaimTemplate", "{ podTemplate: p, dataVolumeClaimTemplate")
            .replace("{ volumeClaimTemplates", &format!("{{ {}, volumeClaimTemplates", pod("clickhouse:25.3")))
    };
    for image in ["clickhouse:24.8", "nginx:latest"] {
        needs_ignore(&changing_to(image), "images");
    }
    assert!(parse(&changing_to("clickhouse:25.8")).is_ok());
}

#[test]
fn rows_that_go_with_the_installation_are_lost_unless_the_claims_stay() {
    let steps = " [sql: { node: c1-0-0, query: INSERT INTO d.rmt VALUES (1) }, delete_installation: all]";
    let retained = text("", 2, SCHEMA, steps);
    let loses = |text: &str| crate::run(text, 0).violation("acked_writes_survive").is_some();
    assert!(!loses(&retained) && loses(&retained.replace(", reclaimPolicy: Retain", "")));
}

#[test]
fn the_pod_of_an_added_host_selects_it() {
    let steps = " [scale: { replicas: 2 }, until: { reconcile: Completed }, delete_pod: chi-shop-c1-0-1-0]";
    assert_steps_hold(&text("", 1, SCHEMA, steps).replace("    spec:", "    metadata: { name: shop }\n    spec:"));
}

#[test]
fn one_of_several_installations_is_chosen_by_name() {
    let chi = |name| {
        format!(
            "kind: ClickHouseInstallation\nmetadata: {{ name: {name} }}\nspec: {{ configuration: {{ clusters: [{{ name: {name} }}] }} }}\n"
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.yaml");
    std::fs::write(&path, [chi("one"), chi("two")].join("---\n")).unwrap();
    let choosing =
        |key| format!("clickhouse: {{ operator: 0.27.3, manifest: {path:?}, {key} }}\nsteps: [delete_pod: two-0-0]");
    assert_steps_hold(&choosing("installation: two"));
    assert!(error(&choosing("")).contains("`installation: one`"), "{}", error(&choosing("")));
    assert!(error(&choosing("installation: one")).contains("two-0-0"));
}
