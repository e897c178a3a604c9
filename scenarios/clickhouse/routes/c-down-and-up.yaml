name: "Route C: scale 2, 1, 2 on a node with a stale cache"
source: Altinity/clickhouse-operator#2013
assumes:
  - An insert is still queued when the replica is removed.
  - Its node's cache serves the ConfigMap of the first install for 30 seconds.
clickhouse: { operator: 0.27.1, manifest: ../chi.yaml, schema: ../schema.sql }
steps:
  - scale: { replicas: 2 }
  - until: { reconcile: Completed }
  - sql: { node: c1-0-1, query: "SYSTEM STOP DISTRIBUTED SENDS; INSERT INTO default.orders_all VALUES (now(), 'a', 1)" }
  - scale: { replicas: 1 }
  - until: { reconcile: Completed }
  - stale_config: { node: c1-0-1, lasts: 30s }
  - scale: { replicas: 2 }
  - until: { reconcile: Completed }
    timeout: 30m
expect: { violates: [new_replica_loads], share: 100% }
variants:
  shipped-fix:
    clickhouse: { operator: 0.27.2 }
    expect: { holds: [new_replica_loads, follow_up] }
