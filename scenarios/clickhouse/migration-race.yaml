name: A schema migration races a scale-up or a roll
description: >-
  ON CLUSTER goes to the hosts that the initiator's own config lists. After the operator has copied the schema, and
  until the kubelet has brought the initiator the new list, a statement never reaches the new replica.
clickhouse: { operator: 0.27.3, manifest: two-replicas.yaml, schema: schema.sql }
steps:
  - scale: { replicas: 3 }
  - wait: 0s..2m
  - { sql: &migrations { node: c1-0-0, file: migrations }, may_fail: true }
  - until: { reconcile: Completed }
expect: { violates: [schema_equal], share: 20%..80% }
variants:
  after-completed:
    description: "`Completed` does not say that the old hosts know the new one."
    steps:
      - scale: { replicas: 3 }
      - until: { reconcile: Completed }
      - sql: *migrations
    expect: { violates: [schema_equal], share: 10%..90% }
  safe:
    description: Wait until `system.clusters` on the initiator lists every host.
    steps:
      - scale: { replicas: 3 }
      - until: { reconcile: Completed }
      - until: { expr: 'nodes["c1-0-0"].clusters.filter(|row| row.cluster == "c1").len() == 3' }
      - sql: *migrations
    expect: pass
  during-a-roll:
    description: A host that is down runs the statements when it is back, but the initiator may be the one that is down.
    steps:
      - apply: { spec: { configuration: { settings: { mark_cache_size: 1073741824 } } } }
      - wait: 0s..90s
      - { sql: *migrations, may_fail: true }
      - until: { reconcile: Completed }
      - assert: &migrated { query_ok: { node: hosts, query: "SELECT note FROM orders_all; SELECT total FROM refunds" } }
    expect: { violates: [assert], share: 1%..50%, holds: [schema_equal] }
  after-a-roll:
    steps:
      - apply: { spec: { configuration: { settings: { mark_cache_size: 1073741824 } } } }
      - until: { all: [rolled_out, { query_ok: { node: hosts, query: INSERT INTO orders VALUES } }] }
      - sql: *migrations
      - assert: *migrated
    expect: pass
