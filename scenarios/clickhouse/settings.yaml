name: The report's seven settings
description: None of the first six restarts the broken replica. Synchronous loading crashes it until its config is whole.
source: Altinity/clickhouse-operator#2013
assumes:
  - The new replica's volume is left from an earlier life and holds a queued insert.
  - Its node's cache stopped at the first install, and catches up only after the pod has started.
clickhouse: { operator: 0.27.1, manifest: chi.yaml, schema: schema.sql }
steps:
  - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
  - stale_config: { node: c1-0-1, lasts: 2m, behind: 1d }
  - scale: { cluster: c1, replicas: 2 }
  - until: { reconcile: Completed }
    timeout: 30m
    measure: reconcile
expect: { violates: [new_replica_loads], share: 100% }
variants:
  restart-policy:
    clickhouse:
      operator_config:
        clickhouse:
          configurationRestartPolicy: { rules: [{ version: "*", rules: [{ settings/remote_servers/*: "yes" }] }] }
  rolling-update:
    steps:
      - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
      - stale_config: { node: c1-0-1, lasts: 2m, behind: 1d }
      - apply: { spec: { restart: RollingUpdate } }
      - scale: { cluster: c1, replicas: 2 }
      - until: { reconcile: Completed }
        timeout: 30m
  wait-include:
    clickhouse: { operator_config: { reconcile: { host: { wait: { include: true } } } } }
  wait-replicas:
    clickhouse: { operator_config: { reconcile: { host: { wait: { replicas: { new: true, all: true } } } } } }
  wait-probes:
    clickhouse: { operator_config: { reconcile: { host: { wait: { probes: { startup: true, readiness: true } } } } } }
  on-failure:
    clickhouse:
      operator_config: { reconcile: { statefulSet: { create: { onFailure: abort }, update: { onFailure: rollback } } } }
  synchronous-load:
    clickhouse:
      manifest:
        spec:
          defaults: { templates: { dataVolumeClaimTemplate: data } }
          configuration:
            settings: { async_load_databases: false }
            zookeeper: { nodes: [{ host: keeper }] }
            clusters: [{ name: c1 }]
          templates: { volumeClaimTemplates: [{ name: data, reclaimPolicy: Retain }] }
    steps:
      - leftover_volume: { node: c1-0-1, like: c1-0-0, queued_insert: true }
      - stale_config: { node: c1-0-1, lasts: 2m, behind: 1d }
      - scale: { cluster: c1, replicas: 2 }
      - until: { reconcile: Completed }
        timeout: 30m
        measure: reconcile
      - assert: { logged: { node: c1-0-1, text: exit code 210 } }
    expect: { holds: [assert, new_replica_loads, objects_loaded, follow_up] }
