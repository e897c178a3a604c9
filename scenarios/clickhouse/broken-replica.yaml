name: The broken replica looks healthy, and only a restart cures it
source: Altinity/clickhouse-operator#2013
assumes:
  - The new replica's volume is left from an earlier life and holds a queued insert.
  - Its node's cache stopped at the first install, and catches up only after the pod has started.
clickhouse: { operator: 0.27.1, manifest: chi.yaml, schema: schema.sql }
steps:
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
  - stale_config: { node: c1-0-1, lasts: 40s, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
  - until: { reconcile: Completed }
  - assert: { ready: c1-0-1 }
  - assert: { expr: 'nodes["c1-0-1"].clusters.some(|row| row.cluster == "c1" && row.is_local)' }
  - sql: { node: c1-0-1, query: SYSTEM RELOAD CONFIG }
  - wait: 10m
  - sql: { node: c1-0-1, query: SELECT count() FROM default.orders_all }
    must_fail: true
  - delete_pod: c1-0-1
  - until: { ready: c1-0-1 }
  - sql: { node: c1-0-1, query: SELECT count() FROM default.orders_all }
expect: { violates: [new_replica_loads, objects_loaded, requests_succeed], share: 100%, holds: [assert, follow_up] }
