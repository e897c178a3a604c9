name: A slow deletion leaves a host without a StatefulSet, and the pass succeeds
source: Altinity/clickhouse-operator#1995
assumes: ["The replica hangs, and its pod then takes 20 minutes to go."]
clickhouse: { operator: 0.25.6, manifest: ../two-replicas.yaml, schema: ../schema.sql }
steps:
  - slow: { node: c1-0-1, what: termination, by: 20m }
  - apply: { spec: { restart: RollingUpdate } }
  - until: { phase: { name: exclude, node: c1-0-1 } }
  - pause: c1-0-1
  - until: { reconcile: Completed }
    timeout: 1h
  - wait: 30m
  - assert: { ready: hosts }
expect: { violates: [assert, follow_up], share: 100% }
variants:
  quick-deletion:
    assumes: [The replica hangs.]
    steps:
      - apply: { spec: { restart: RollingUpdate } }
      - until: { phase: { name: exclude, node: c1-0-1 } }
      - pause: c1-0-1
      - until: { reconcile: Completed }
      - assert: { ready: hosts }
    expect: pass
