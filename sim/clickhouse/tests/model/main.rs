//! The model, through scenarios.

mod boots;
mod harm;
mod input;
mod releases;
mod rules;
mod schema;

use std::collections::BTreeSet;

use churnsim_clickhouse::ClickHouse;
use churnsim_scenario::{Errors, Options, Outcome, Run, Scenario, Source, Systems};

const SCHEMA: &str = "
    CREATE TABLE d.rmt (ts DateTime) ENGINE = MergeTree ORDER BY ts;
    CREATE TABLE d.dist AS d.rmt ENGINE = Distributed('c1', d, rmt, rand());
    CREATE DICTIONARY d.dict (ts DateTime) PRIMARY KEY ts SOURCE(CLICKHOUSE(QUERY 'SELECT ts FROM d.dist')) LAYOUT(FLAT()) LIFETIME(MIN 30 MAX 60);
    CREATE TABLE d.agg (ts DateTime) ENGINE = MergeTree ORDER BY ts;
    CREATE MATERIALIZED VIEW d.mv REFRESH EVERY 10 SECOND TO d.agg AS SELECT dictGet('d.dict', 'ts', 1) FROM d.dist";

const REPLICATED: &str =
    "CREATE TABLE t ON CLUSTER c1 (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}', '{replica}') ORDER BY id";
/// The first host of a new installation starts before any cluster is published. The operator stays stopped.
const BOOT_WITHOUT_CLUSTER: &str = r#"
- delete_installation: all
- apply: {}
- until: { expr: 'nodes["c1-0-0"].restarts == 0' }
- stop: operator
- wait: 8s"#;

/// A scenario on one cluster `c1` with retained claims.
fn text(settings: &str, replicas: u32, schema: &str, steps: &str) -> String {
    format!(
        "clickhouse:
  operator: 0.25.6
  data: small
  manifest:
    spec:
      defaults: {{ templates: {{ dataVolumeClaimTemplate: data }} }}
      configuration:
        settings: {{ {settings} }}
        zookeeper: {{ nodes: [{{ host: keeper }}] }}
        clusters: [{{ name: c1, layout: {{ replicasCount: {replicas} }} }}]
      templates: {{ volumeClaimTemplates: [{{ name: data, reclaimPolicy: Retain }}] }}
  schema: [{schema:?}]
steps:{steps}"
    )
}

fn parse(text: &str) -> Result<Scenario, Errors> {
    Systems::default().with::<ClickHouse>().parse(&Source::new("test.yaml", text), &[])
}

fn run(text: &str, seed: u64) -> Run {
    parse(text).unwrap_or_else(|errors| panic!("{errors}")).variants[0].run(seed, &Options::default())
}

/// The invariants that any of ten seeds breaks.
fn broken(text: &str) -> BTreeSet<String> {
    (0..10).flat_map(|seed| run(text, seed).violations).map(|violation| violation.invariant).collect()
}

#[track_caller]
fn assert_passes(text: &str) {
    for run in (0..10).map(|seed| run(text, seed)) {
        assert_eq!(run.outcome(), Outcome::Pass, "{:?} {:?} {:?}", run.violations, run.stuck, run.error);
    }
}

fn error(text: &str) -> String {
    parse(text).err().expect("it is refused").to_string()
}

fn sql(node: &str, query: &str) -> String {
    format!("\n- sql: {{ node: {node}, query: {query:?} }}")
}

/// Every step succeeds and every `assert` holds.
#[track_caller]
fn assert_steps_hold(text: &str) {
    for seed in 0..10 {
        let run = run(text, seed);
        let broken = run.violations.iter().find(|violation| violation.invariant == "assert");
        assert!(
            run.stuck.is_none() && run.error.is_none() && broken.is_none(),
            "seed {seed}: {:?} {:?} {broken:?}",
            run.stuck,
            run.error
        );
    }
}

/// The last step is refused with that text.
#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let stuck = run(text, 0).stuck.expect("the step is refused");
    assert!(stuck.reason.contains(expected), "{stuck:?}");
}
