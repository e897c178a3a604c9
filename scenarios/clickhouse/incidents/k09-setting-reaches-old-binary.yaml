name: A new setting reaches the old binary
description: The ConfigMap is written first, and the server restarts in its old pod.
source: Altinity/clickhouse-operator#1926
assumes: [25.3 refuses to start with `new_setting`.]
clickhouse:
  operator: 0.25.6
  manifest: ../two-replicas.yaml
  schema: ../schema.sql
  setting_since: { new_setting: "25.8" }
invariants:
  no_crash_loop: { holds: { not: { logged: { node: all, text: CrashLoopBackOff } } } }
steps:
  - apply:
      spec:
        configuration: { settings: { new_setting: 1 } }
        templates: { podTemplates: [{ name: server, spec: { containers: [{ image: "clickhouse/clickhouse-server:25.8" }] } }] }
  - until: { reconcile: Completed }
    timeout: 1h
    measure: reconcile
expect: { violates: [no_crash_loop], share: 100% }
variants:
  fixed:
    clickhouse: { operator: 0.26.2 }
    expect: { holds: [no_crash_loop, follow_up] }
