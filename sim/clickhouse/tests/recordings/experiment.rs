//! Each recorded experiment as a scenario.

use churnsim_clickhouse::ClickHouse;
use churnsim_scenario::{Scenario, Source, Systems};

const GROW: &str = "{ scale: { replicas: 2 } }";
const SHRINK: &str = "{ scale: { replicas: 1 } }";
const SET: &str = "{ apply: { spec: { configuration: { settings: { mark_cache_size: 1000000 } } } } }";
const UNSET: &str = "{ apply: { spec: { configuration: { settings: null } } } }";
const SET_LIVE: &str = "{ apply: { spec: { configuration: { settings: { max_concurrent_queries: 150 } } } } }";
const NEW_PORT: &str =
    "{ apply: { spec: { configuration: { zookeeper: { nodes: [{ host: keeper, port: 2182 }] } } } } }";
const NEW_IMAGE: &str = "{ apply: { spec: { templates: { podTemplates: [{ name: pod, spec: { containers: [
    { name: clickhouse, image: 'clickhouse/clickhouse-server:25.9' }] } }] } } } }";
const POD_IS_MADE: &str = r#"{ until: { expr: 'nodes["c1-0-1"].restarts == 0' } }, { wait: 1s }"#;
const PUBLISHED: &str = "{ until: { phase: { name: include, node: c1-0-1 } } }, { wait: 1s }";
const SHUT_DOWN: &str = "{ until: { phase: { name: restart } } }, { wait: 6s }";
const LABEL_IS_OFF: &str = "{ until: { not: { ready: c1-0-0 } } }, { wait: 1s }";
const SAME_ADDRESS: &str = "{ kill: operator }";
const NEW_ADDRESS: &str = "{ stop: operator }, { wait: 1s }, { start: operator }";

/// The replicas at the start, and the steps.
pub fn plan(name: &str) -> (usize, &'static [&'static str]) {
    match name {
        "op-replica" => (1, &[GROW]),
        "op-shard" => (2, &["{ scale: { shards: 2 } }"]),
        "op-shrink" => (2, &[SHRINK]),
        "op-setting" => (2, &[SET]),
        "op-setting-live" => (2, &[SET_LIVE]),
        "op-keeper" => (2, &[NEW_PORT]),
        "op-image" => (2, &[NEW_IMAGE]),
        "op-delete-pod" => (2, &["{ delete_pod: c1-0-1 }"]),
        "op-restart-early" => (1, &[GROW, POD_IS_MADE, NEW_ADDRESS]),
        "op-restart-same" => (1, &[GROW, POD_IS_MADE, SAME_ADDRESS]),
        "op-restart-late" => (1, &[GROW, PUBLISHED, NEW_ADDRESS]),
        "op-restart-setting" => (2, &[SET, SHUT_DOWN, NEW_ADDRESS]),
        "op-idle-restart" => (2, &[NEW_ADDRESS]),
        "op-revert" | "op-revert-command" => (1, &[GROW, POD_IS_MADE, SHRINK]),
        "op-undo-setting" => (2, &[SET, LABEL_IS_OFF, UNSET]),
        _ => panic!("{name} has no plan"),
    }
}

/// No Keeper ran in the recordings, so it does not matter which one the manifest names.
pub fn scenario(name: &str) -> Scenario {
    let (replicas, steps) = plan(name);
    let steps = steps.join(", ");
    let command = if name == "op-revert-command" { ", command: [/entrypoint.sh]" } else { "" };
    let text = format!(
        "ignore: [zookeeper]
kubernetes: {{ start_up: 2s }}
clickhouse:
  operator: 0.25.6
  data: small
  manifest:
    metadata: {{ name: shop }}
    spec:
      defaults: {{ templates: {{ dataVolumeClaimTemplate: data, podTemplate: pod }} }}
      configuration:
        zookeeper: {{ nodes: [{{ host: keeper, port: 2181 }}] }}
        clusters: [{{ name: c1, layout: {{ replicasCount: {replicas} }} }}]
      templates:
        volumeClaimTemplates: [{{ name: data, reclaimPolicy: Retain }}]
        podTemplates:
          - name: pod
            spec: {{ containers: [{{ name: clickhouse, image: 'clickhouse/clickhouse-server:25.8'{command} }}] }}
  schema:
    - CREATE TABLE orders (id UInt64) ENGINE = ReplicatedMergeTree('/ch/{{shard}}/orders', '{{replica}}') ORDER BY id
    - CREATE TABLE orders_all AS orders ENGINE = Distributed(c1, default, orders, id)
steps: [{steps}, {{ wait: 4m }}]"
    );
    let systems = Systems::default().with::<ClickHouse>();
    systems.parse(&Source::new("test.yaml", &text), &[]).unwrap_or_else(|errors| panic!("{name}: {errors}"))
}
