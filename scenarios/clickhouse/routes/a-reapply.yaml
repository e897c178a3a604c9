name: "Route A: the installation is applied again over its retained volumes"
description: Every host is new, so the first boots with no cluster. The shipped fix skips a new cluster.
source: Altinity/clickhouse-operator#2013
assumes: [An insert is still queued when the installation is deleted.]
clickhouse: { operator: 0.27.1, manifest: ../chi.yaml, schema: ../schema.sql }
steps:
  - scale: { replicas: 2 }
  - until: { reconcile: Completed }
  - sql: { node: c1-0-0, query: "SYSTEM STOP DISTRIBUTED SENDS; INSERT INTO default.orders_all VALUES (now(), 'a', 1)" }
  - delete_installation: all
  - apply: {}
  - until: { reconcile: Completed }
    timeout: 30m
expect: { violates: [new_replica_loads], share: 100% }
variants:
  shipped-fix:
    clickhouse: { operator: 0.27.2 }
  restart-always:
    clickhouse: { behaviour: { restart_new_hosts: always } }
    expect: { holds: [new_replica_loads, follow_up] }
  publish-early:
    clickhouse: { behaviour: { publish_new_hosts_early: true } }
    expect: { holds: [new_replica_loads, follow_up] }
