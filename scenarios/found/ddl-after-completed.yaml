name: "Predicted: ON CLUSTER misses a new replica even after Completed"
description: >-
  The operator reports Completed before the kubelet has given the old host the ConfigMap that lists the new one.
clickhouse: { operator: 0.27.2, manifest: ../clickhouse/chi.yaml, schema: ../clickhouse/schema.sql }
seeds: 200
steps:
  - scale: { cluster: c1, replicas: 2 }
  - until: { all: [{ reconcile: Completed }, { ready: hosts }] }
    for: 15s
  - sql:
      node: c1-0-0
      query: "CREATE TABLE IF NOT EXISTS default.explored ON CLUSTER 'c1' (id UInt64) ENGINE = MergeTree ORDER BY id"
expect: { violates: [requests_succeed, schema_equal] }
