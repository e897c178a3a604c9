//! The model, through scenarios.

mod conformance;
mod input;
mod rules;

use churnsim_clickhouse::ClickHouse;
use churnsim_scenario::{Errors, Options, Run, Scenario, Source, Systems};

const SCHEMA: &str = "
    CREATE TABLE d.rmt (ts DateTime) ENGINE = MergeTree ORDER BY ts;
    CREATE TABLE d.dist AS d.rmt ENGINE = Distributed('c1', d, rmt, rand());
    CREATE DICTIONARY d.dict (ts DateTime) PRIMARY KEY ts SOURCE(CLICKHOUSE(QUERY 'SELECT ts FROM d.dist')) LAYOUT(FLAT()) LIFETIME(MIN 30 MAX 60);
    CREATE TABLE d.agg (ts DateTime) ENGINE = MergeTree ORDER BY ts;
    CREATE MATERIALIZED VIEW d.mv REFRESH EVERY 10 SECOND TO d.agg AS SELECT dictGet('d.dict', 'ts', 1) FROM d.dist";

/// A scenario on one cluster `c1` with retained claims.
fn text(settings: &str, replicas: u32, schema: &str, steps: &str) -> String {
    format!(
        "clickhouse:
  operator: 0.25.6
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
