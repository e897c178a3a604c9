name: The report's two fixes, and what each costs
description: The measures are the time for which queries fail.
source: Altinity/clickhouse-operator#2013
assumes:
  - The new replica's volume is left from an earlier life and holds a queued insert.
  - Its node's cache stopped at the first install, and catches up only after the pod has started.
clickhouse: { operator: 0.27.1, manifest: chi.yaml, schema: schema.sql, behaviour: { restart_new_hosts: always } }
steps:
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
  - stale_config: { node: c1-0-1, lasts: 40s, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
  - until: { ready: c1-0-1 }
  - until: { query_ok: { node: c1-0-1, query: SELECT count() FROM default.orders_all } }
    measure: queries fail on the new replica
  - until: { reconcile: Completed }
expect: { holds: [new_replica_loads, objects_loaded, follow_up] }
variants:
  restart-a-healthy-replica:
    description: The restart is not drained, so a replica that needed none refuses queries while it is in the Service.
    assumes: []
    steps:
      - scale: { cluster: c1, replicas: 2 }
      - until: { all: [{ ready: c1-0-1 }, { not: { query_ok: { node: c1-0-1, query: SELECT 1 } } }] }
      - until: { query_ok: { node: c1-0-1, query: SELECT count() FROM default.orders_all } }
        measure: queries fail on the new replica
    expect: pass
  publish-early:
    description: The first ConfigMap lists the cluster too, so even a stale copy has it.
    clickhouse: { behaviour: { restart_new_hosts: never, publish_new_hosts_early: true } }
  publish-early-new-shards:
    description: Old hosts learn of shards that have no live replica yet, and their Distributed reads fail with 279.
    assumes: []
    clickhouse: { behaviour: { restart_new_hosts: never, publish_new_hosts_early: true } }
    invariants: &reads
      old_host_reads: { holds: { query_ok: { node: c1-0-0, query: SELECT count() FROM default.orders_all } } }
    steps: &new-shards
      - scale: { cluster: c1, shards: 4 }
      - until: { any: [{ not: old_host_reads }, { reconcile: Completed }] }
      - until: old_host_reads
        measure: queries fail on the old replica
    expect: { violates: [old_host_reads], holds: [new_replica_loads, follow_up] }
  publish-late-new-shards:
    assumes: []
    clickhouse: { behaviour: { restart_new_hosts: never } }
    invariants: *reads
    steps: *new-shards
    expect: pass
