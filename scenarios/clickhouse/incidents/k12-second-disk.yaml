name: Adding a disk makes the operator drop a replica from Keeper
description: >-
  Any missing claim counts as lost data. The drop is refused for an active replica, but one with large tables is Ready
  before it is active. It then stays read-only.
source: Altinity/clickhouse-operator#1946
clickhouse: { operator: 0.27.3, manifest: ../two-replicas.yaml, schema: ../schema.sql, data: large }
steps:
  - apply:
      spec:
        templates:
          podTemplates:
            - name: server
              spec:
                containers:
                  - name: clickhouse
                    image: clickhouse/clickhouse-server:25.3
                    volumeMounts: [{ name: extra, mountPath: /mnt/extra }]
          volumeClaimTemplates:
            - { name: data, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } } }
            - { name: extra, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } } }
  - until: { reconcile: Completed }
expect: { violates: [requests_succeed], share: 30%..95% }
variants:
  no-drop-on-lost-volume:
    clickhouse: { operator_config: { reconcile: { host: { drop: { replicas: { onLostVolume: no } } } } } }
    expect: pass
  small-tables:
    clickhouse: { data: small }
    expect: pass
