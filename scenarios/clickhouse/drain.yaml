name: Drain the nodes under an installation
description: The operator's disruption budget lets one host of a cluster go at a time.
clickhouse: { operator: 0.27.3, manifest: two-replicas.yaml, schema: schema.sql }
kubernetes: { version: 1.34, nodes: 3 }
steps:
  - drain: hosts
  - until: rolled_out
expect: pass
variants:
  without-a-budget:
    steps:
      - apply: { spec: { configuration: { clusters: [{ name: c1, pdbManaged: false, layout: { replicasCount: 2 } }] } } }
      - until: rolled_out
      - drain: hosts
    expect: { violates: [shard_available], share: 100% }
