name: Schema creation fails and the replica takes traffic anyway
description: A newer server refuses an Ordinary database with code 336. The operator logs that and goes on.
source: Altinity/clickhouse-operator#1681
assumes: [Operator 0.25.6 behaves as the reported 0.23.0 did.]
clickhouse:
  operator: 0.25.6
  manifest:
    spec:
      defaults: { templates: { dataVolumeClaimTemplate: data, podTemplate: server } }
      configuration: { zookeeper: { nodes: [{ host: keeper }] }, clusters: [{ name: c1 }] }
      templates:
        podTemplates: [{ name: server, spec: { containers: [{ image: "clickhouse/clickhouse-server:22.3" }] } }]
        volumeClaimTemplates: [{ name: data }]
  schema:
    - CREATE DATABASE legacy ENGINE = Ordinary
    - CREATE TABLE legacy.events (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/events', '{replica}') ORDER BY id
steps:
  - apply:
      spec: { templates: { podTemplates: [{ name: server, spec: { containers: [{ image: "clickhouse/clickhouse-server:24.6" }] } }] } }
  - until: { reconcile: Completed }
  - scale: { replicas: 2 }
  - until: { reconcile: Completed }
  - assert: { ready: new_hosts }
expect: { violates: [schema_equal, requests_succeed], share: 100%, holds: [assert] }
variants:
  atomic:
    clickhouse:
      schema:
        - CREATE TABLE legacy.events (id UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/events', '{replica}') ORDER BY id
    expect: pass
