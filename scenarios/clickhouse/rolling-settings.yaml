name: A settings change restarts the replicas in turn
description: Each replica leaves the Service, restarts in its pod and is ready again before the next one goes.
clickhouse: { operator: 0.27.2, manifest: two-replicas.yaml, schema: schema.sql }
steps:
  - apply: { spec: { configuration: { settings: { mark_cache_size: 1073741824 } } } }
  - until: { reconcile: Completed }
    measure: reconcile
  - assert: { expr: 'nodes["c1-0-0"].restarts == 1 && nodes["c1-0-1"].restarts == 1' }
variants:
  no-restart-needed:
    steps:
      - apply: { spec: { configuration: { settings: { max_concurrent_queries: 200 } } } }
      - until: { reconcile: Completed }
      - assert: { expr: 'nodes["c1-0-0"].restarts == 0 && nodes["c1-0-1"].restarts == 0' }
