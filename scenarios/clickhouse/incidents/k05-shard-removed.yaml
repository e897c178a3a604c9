name: A removed shard stays in Keeper
description: >-
  Replicas are dropped through the shard's first host, so nothing is dropped when the whole shard goes. The shard's rows
  go with its volumes. This is the form of #1033.
source: Altinity/clickhouse-operator#1033
clickhouse: { operator: 0.25.6, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - scale: { shards: 2 }
  - until: { reconcile: Completed }
  - sql: { node: c1-1-0, query: "INSERT INTO default.orders VALUES (now(), 'a', 1)" }
  - scale: { shards: 1 }
  - until: { reconcile: Completed }
expect: { violates: [no_orphans, acked_writes_survive], share: 100% }
variants:
  replicas-down-and-up:
    steps:
      - scale: { replicas: 1 }
      - until: { reconcile: Completed }
      - scale: { replicas: 2 }
      - until: { reconcile: Completed }
    expect: pass
