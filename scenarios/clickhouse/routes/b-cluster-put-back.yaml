name: "Route B: a cluster is removed and put back over its retained volumes"
description: Its first host boots while none of the cluster's hosts is listed. This has all the report's symptoms.
source: Altinity/clickhouse-operator#2013
assumes: [An insert is still queued when the cluster is removed.]
clickhouse:
  operator: 0.27.1
  manifest: two-clusters.yaml
  schema:
    - CREATE TABLE events ON CLUSTER store (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id
    - CREATE TABLE events_all ON CLUSTER store AS events ENGINE = Distributed(store, default, events)
steps:
  - sql: { node: store-0-0, query: "SYSTEM STOP DISTRIBUTED SENDS; INSERT INTO events_all VALUES (1)" }
  - apply: { spec: { configuration: { clusters: [{ name: front }] } } }
  - until: { reconcile: Completed }
  - apply: two-clusters.yaml
  - until: { reconcile: Completed }
    timeout: 30m
expect: { violates: [new_replica_loads], share: 100% }
variants:
  shipped-fix:
    clickhouse: { operator: 0.27.2 }
    expect: { holds: [new_replica_loads, follow_up] }
