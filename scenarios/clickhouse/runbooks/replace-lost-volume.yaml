name: Replace a lost volume
description: >-
  The operator restores the schema only if a pass finds the claim missing. So the StatefulSet goes first, which would
  else make an empty claim at once, and a new `taskID` then starts a pass.
clickhouse: { operator: 0.27.3, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - delete_statefulset: c1-0-0
  - delete_volume: c1-0-0
  - apply: { spec: { taskID: restore-c1-0-0 } }
  - until: rolled_out
  - sql: { node: c1-0-0, query: SYSTEM SYNC REPLICA orders }
    measure: sync
expect: pass
variants:
  claim-alone:
    description: The pod returns on an empty claim, and the status still lists the host as migrated.
    steps:
      - delete_volume: c1-0-0
      - apply: { spec: { taskID: restore-c1-0-0 } }
      - until: rolled_out
    expect: { violates: [schema_equal, requests_succeed], share: 100% }
