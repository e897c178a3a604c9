apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: { name: shop, namespace: db }
spec:
  defaults:
    templates: { dataVolumeClaimTemplate: data }
  configuration:
    zookeeper:
      nodes: [{ host: keeper, port: 2181 }]
    clusters:
      - { name: front, layout: { replicasCount: 1 } }
      - { name: store, layout: { replicasCount: 2 } }
  templates:
    volumeClaimTemplates:
      - { name: data, reclaimPolicy: Retain, spec: {} }
