name: "Route D: an old host restarts while a cluster that it names is out of the config"
description: The host is not new, so the shipped fix does not restart it.
source: Altinity/clickhouse-operator#2013
assumes: [An insert for the removed cluster is still queued on the old host.]
clickhouse:
  operator: 0.27.1
  manifest: ../two-clusters.yaml
  schema:
    - CREATE TABLE events ON CLUSTER store (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id
    - CREATE TABLE events_all ON CLUSTER front (id UInt64) ENGINE = Distributed(store, default, events)
steps:
  - sql: { node: front-0-0, query: "SYSTEM STOP DISTRIBUTED SENDS; INSERT INTO events_all VALUES (1)" }
  - apply: { spec: { configuration: { clusters: [{ name: front }] } } }
  - until: { reconcile: Completed }
  - delete_pod: front-0-0
  - until: { ready: front-0-0 }
  - apply: ../two-clusters.yaml
  - until: { reconcile: Completed }
    timeout: 30m
expect: { violates: [objects_loaded, follow_up], share: 100%, holds: [new_replica_loads] }
variants:
  shipped-fix:
    clickhouse: { operator: 0.27.2 }
