# A procedure for churnsim to test. `churnsim list clickhouse` describes every verb, condition and invariant.
name: Add a replica

clickhouse:
  operator: 0.27.3 # Verdicts depend on it, so give your own.
  # Your ClickHouseInstallation: inline, or the path of its file.
  manifest:
    apiVersion: clickhouse.altinity.com/v1
    kind: ClickHouseInstallation
    metadata: { name: shop }
    spec:
      defaults:
        templates: { dataVolumeClaimTemplate: data }
      configuration:
        zookeeper:
          nodes: [{ host: keeper }]
        clusters:
          - name: c1
            layout: { shardsCount: 1, replicasCount: 2 } # c1-0-0, c1-0-1
      templates:
        volumeClaimTemplates:
          - name: data
            spec:
              accessModes: [ReadWriteOnce]
              resources: { requests: { storage: 10Gi } }
  # Your DDL: a list of statements, or the path of an .sql file.
  schema:
    - >-
      CREATE TABLE default.orders ON CLUSTER c1 (at DateTime, total Float64)
      ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/orders', '{replica}') ORDER BY at
    - >-
      CREATE TABLE default.orders_all ON CLUSTER c1 AS default.orders
      ENGINE = Distributed(c1, default, orders, rand())

# The installation has settled before the first step. All invariants are checked throughout.
steps:
  - scale: { cluster: c1, replicas: 3 }
  - until: { reconcile: Completed }
    timeout: 20m
    measure: reconcile
  - assert: { ready: new_hosts }

seeds: 50
expect: pass

# A variant is laid over this file, and swept too.
variants:
  older-operator:
    clickhouse: { operator: 0.27.1 }
