name: Grow one replica to 3 shards of 2
description: A host is listed only once it has its tables, and shard 0 always has a serving replica.
clickhouse: { operator: 0.27.2, manifest: chi.yaml, schema: schema.sql }
steps:
  - scale: { cluster: c1, shards: 3, replicas: 2 }
  - until: { reconcile: Completed }
    timeout: 20m
    measure: reconcile
  - assert: { ready: hosts }
variants:
  ddl-meanwhile:
    description: A statement after the schema is read, but before the initiator lists the host, never reaches that host.
    steps:
      - scale: { cluster: c1, replicas: 2 }
      - until: { phase: { name: include, node: c1-0-1 } }
      - sql: { node: c1-0-0, query: "CREATE TABLE default.refunds ON CLUSTER c1 (id UInt64) ENGINE = MergeTree ORDER BY id" }
    expect: { violates: [schema_equal], share: 100% }
