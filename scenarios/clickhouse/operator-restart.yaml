name: An operator restart opens a hole in the shipped fix
description: Only the operator's memory says that it created the host. The next pass finds it unchanged.
source: Altinity/clickhouse-operator#2024
assumes:
  - The new replica's volume is left from an earlier life and holds a queued insert.
  - Its node's cache stopped at the first install, and catches up only after the pod has started.
clickhouse: { operator: 0.27.2, manifest: chi.yaml, schema: schema.sql }
steps:
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
  - stale_config: { node: c1-0-1, lasts: 40s, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
  - until: { phase: { name: include, node: c1-0-1 } }
  - restart: operator
  - until: { reconcile: Completed }
    timeout: 30m
expect: { violates: [new_replica_loads], share: 100% }
variants:
  control:
    steps:
      - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
      - stale_config: { node: c1-0-1, lasts: 40s, behind: 1d }
      - scale: { cluster: c1, replicas: 2 }
      - until: { reconcile: Completed }
    expect: { holds: [new_replica_loads, objects_loaded] }
