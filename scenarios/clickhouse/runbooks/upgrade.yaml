name: Upgrade the operator, and then ClickHouse
description: >-
  The new operator runs a pass of its own, from an address that the servers admit only once the kubelet has brought
  them the users ConfigMap. A setting that the old servers do not know waits until none of them is left.
clickhouse:
  operator: 0.25.6
  manifest: ../two-replicas.yaml
  schema: ../schema.sql
  setting_since: { new_setting: "25.8" }
invariants:
  no_crash_loop: { holds: { not: { logged: { node: all, text: CrashLoopBackOff } } } }
steps:
  - upgrade: { node: operator, to: 0.27.3 }
  - until: settled
  - apply:
      spec:
        templates: &new-image
          podTemplates: [{ name: server, spec: { containers: [{ name: clickhouse, image: "clickhouse/clickhouse-server:25.8" }] } }]
  - until: rolled_out
    measure: roll
  - apply: { spec: { configuration: { settings: { new_setting: 1 } } } }
  - until: rolled_out
expect: pass
variants:
  all-at-once-on-the-old-operator:
    steps:
      - apply: { spec: { templates: *new-image, configuration: { settings: { new_setting: 1 } } } }
      - until: rolled_out
        timeout: 1h
    expect: { violates: [no_crash_loop], share: 100% }
