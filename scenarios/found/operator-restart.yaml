name: "Predicted: an operator restart opens a hole in the fix of 0.27.2"
description: >-
  Only the operator's memory says that it created the host, so the next pass does not restart it.
clickhouse: { operator: 0.27.2, manifest: ../clickhouse/chi.yaml, schema: ../clickhouse/schema.sql }
seeds: 200
steps:
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
  - stale_config: { node: c1-0-1, lasts: 40s, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
  - wait: 22s
  - restart: { node: operator }
expect: { violates: [requests_succeed, follow_up, objects_loaded, new_replica_loads] }
