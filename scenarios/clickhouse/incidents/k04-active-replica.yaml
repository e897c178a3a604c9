name: A scale-down drops a replica whose Keeper session is still open
description: The one `SYSTEM DROP REPLICA` fails with code 305, and the replica stays in Keeper.
source: Altinity/clickhouse-operator#1943
assumes: ["The server outlasts its grace period and is killed, so it does not close its session."]
clickhouse: { operator: 0.26.0, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - apply: { spec: { configuration: { zookeeper: { session_timeout_ms: 120000 } } } }
  - until: { reconcile: Completed }
  - slow: { node: c1-0-1, what: termination, by: 35s }
  - scale: { replicas: 1 }
  - until: { reconcile: Completed }
expect: { violates: [no_orphans], share: 100% }
variants:
  retry:
    clickhouse: { behaviour: { retry_drop: true } }
    expect: pass
  clean-shutdown:
    assumes: []
    steps:
      - scale: { replicas: 1 }
      - until: { reconcile: Completed }
    expect: pass
