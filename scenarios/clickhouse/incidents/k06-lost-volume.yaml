name: A replica loses its volume and returns empty
description: The StatefulSet makes a new claim, and no pass runs, so nothing restores the schema.
source: Altinity/clickhouse-operator#645
clickhouse: { operator: 0.25.6, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - delete_volume: c1-0-1
expect: { violates: [schema_equal, requests_succeed], share: 100%, holds: [acked_writes_survive] }
variants:
  claim-missing-at-the-pass:
    description: With the installation stopped, the claim stays missing. The next pass sees that and migrates again.
    steps:
      - apply: { spec: { stop: "yes" } }
      - until: { reconcile: Completed }
      - delete_volume: c1-0-1
      - apply: { spec: { stop: "no" } }
      - until: { reconcile: Completed }
    expect: pass
