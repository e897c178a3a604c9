name: "Predicted: a new replica gets no schema while its ConfigMap lags"
description: >-
  The query for the schema fails for lack of the cluster, and the operator includes the host all the same.
clickhouse: { operator: 0.27.2, manifest: ../clickhouse/chi.yaml, schema: ../clickhouse/schema.sql }
seeds: 200
steps:
  - stale_config: { node: c1-0-1, lasts: 1m, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
  - until: { phase: { name: publish } }
  - restart: operator
expect: { violates: [requests_succeed, schema_equal] }
