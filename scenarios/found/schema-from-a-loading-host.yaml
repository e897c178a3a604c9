name: "Predicted: a new replica gets no schema while another host is still loading"
description: >-
  The operator's query for the schema times out, and it includes the host all the same.
clickhouse: { operator: 0.27.2, manifest: ../clickhouse/chi.yaml, schema: ../clickhouse/schema.sql }
seeds: 200
steps:
  - scale: { cluster: c1, shards: 2 }
  - until: { all: [{ reconcile: Completed }, { ready: hosts }] }
    for: 15s
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: false }
  - slow: { node: c1-0-1, what: load, by: 51s }
  - scale: { cluster: c1, replicas: 2 }
expect: { violates: [requests_succeed, schema_equal] }
