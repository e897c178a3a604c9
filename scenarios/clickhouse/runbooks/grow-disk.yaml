name: Grow the disks
description: >-
  A StatefulSet's claim templates cannot change, so the operator makes each StatefulSet again, one host at a time. The
  claims stay. The storage class must allow expansion, which is not modelled.
clickhouse: { operator: 0.27.3, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - &grow
    apply:
      spec:
        templates:
          volumeClaimTemplates:
            - { name: data, spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } } }
  - until: rolled_out
    measure: reconcile
expect: pass
variants:
  without-a-restart:
    description: Where the operator provisions the claims, they are no part of the StatefulSet, and no pod is touched.
    steps:
      - apply: { spec: { defaults: { storageManagement: { provisioner: Operator } } } }
      - until: rolled_out
      - *grow
      - until: { any: [{ not: { running: hosts } }, rolled_out] }
      - assert: rolled_out
  by-a-new-claim:
    description: >-
      A claim template of another name gives each host an empty volume. The operator does not wait for the first host to
      copy the tables, so large ones are lost.
    steps:
      - apply:
          spec:
            defaults: { templates: { dataVolumeClaimTemplate: bigger } }
            templates: { volumeClaimTemplates: [{ name: bigger, spec: { resources: { requests: { storage: 20Gi } } } }] }
      - until: rolled_out
    expect: { violates: [acked_writes_survive], share: 25%..40% }
