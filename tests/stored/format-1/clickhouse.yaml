clickhouse:
  operator: 0.27.2
  manifest:
    spec:
      defaults: { templates: { dataVolumeClaimTemplate: data } }
      configuration:
        zookeeper: { nodes: [{ host: keeper }] }
        clusters: [{ name: c1, layout: { replicasCount: 2 } }]
      templates: { volumeClaimTemplates: [{ name: data }] }
  schema:
    - CREATE TABLE t ON CLUSTER c1 (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id
seeds: 4
steps:
  - scale: { replicas: 3 }
  - until: { reconcile: Completed }
