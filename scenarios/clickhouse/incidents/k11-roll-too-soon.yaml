name: The second replica goes before its peers have the first one's new address
source: Altinity/clickhouse-operator#1197
assumes: ["The cause is DNS caching, which the report does not establish."]
clickhouse: { operator: 0.25.6, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - scale: { shards: 2 }
  - until: { reconcile: Completed }
  - until: settled
  - delete_pod: c1-1-0
  - until: { ready: c1-1-0 }
  - kill: c1-1-1
  - assert: { query_ok: { node: c1-0-0, query: SELECT count() FROM default.orders_all } }
expect: { violates: [assert], share: 10%..90% }
variants:
  pause-between:
    steps:
      - scale: { shards: 2 }
      - until: { reconcile: Completed }
      - until: settled
      - delete_pod: c1-1-0
      - until: { ready: c1-1-0 }
      - wait: 45s
      - kill: c1-1-1
      - assert: { query_ok: { node: c1-0-0, query: SELECT count() FROM default.orders_all } }
    expect: pass
