name: The next replica restarts while the last is still loading
description: The server answers `/ping` before its tables are loaded, so the operator moves on.
source: Altinity/clickhouse-operator#1682
clickhouse: { operator: 0.26.3, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - slow: { node: hosts, what: load, by: 20m }
  - apply: { spec: { restart: RollingUpdate } }
  - until: { reconcile: Completed }
expect: { violates: [shard_available], share: 100% }
variants:
  short-load:
    steps:
      - slow: { node: hosts, what: load, by: 5s }
      - apply: { spec: { restart: RollingUpdate } }
      - until: { reconcile: Completed }
    expect: pass
