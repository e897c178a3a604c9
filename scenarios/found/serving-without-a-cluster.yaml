name: "Predicted: a new replica takes queries for minutes before its config lists its cluster"
description: >-
  Its ConfigMap cache lags. The fix of 0.27.2 restarts it in the end, but it is behind the client Service meanwhile.
clickhouse: { operator: 0.27.2, manifest: ../clickhouse/chi.yaml, schema: ../clickhouse/schema.sql }
seeds: 200
steps:
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: false }
  - stale_config: { node: c1-0-1, lasts: 1m56s, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
expect: { violates: [requests_succeed] }
