name: Remove a shard
description: >-
  The operator moves no rows, and drops nothing from Keeper when a whole shard goes. Stop the inserts into the shard
  first. Then copy its rows, scale down, and drop its replicas by their path.
clickhouse: { operator: 0.27.3, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - &two-shards
    name: An installation of two shards, with rows on the second
    repeat:
      times: 1
      steps:
        - scale: { shards: 2 }
        - until: settled
          timeout: 20m
        - sql: { node: c1-1-0, query: "INSERT INTO orders VALUES (now(), 'a', 1)" }
  - sql: { node: c1-1-0, query: SYSTEM FLUSH DISTRIBUTED orders_all; SYSTEM SYNC REPLICA orders }
  - sql: { node: c1-0-0, query: "INSERT INTO orders SELECT * FROM remote('chi-shop-c1-1-0', default.orders)" }
  - sql: { node: c1-0-1, query: SYSTEM SYNC REPLICA orders }
  - scale: { shards: 1 }
  - until: rolled_out
  - sql:
      node: c1-0-0
      query: >-
        SYSTEM DROP REPLICA 'chi-shop-c1-1-0' FROM ZKPATH '/clickhouse/tables/1/orders';
        SYSTEM DROP REPLICA 'chi-shop-c1-1-1' FROM ZKPATH '/clickhouse/tables/1/orders'
expect: pass
variants:
  scale-alone:
    steps:
      - *two-shards
      - scale: { shards: 1 }
      - until: rolled_out
    expect: { violates: [acked_writes_survive, no_orphans], share: 100% }
