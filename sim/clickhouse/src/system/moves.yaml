# What operators do to an installation, and what they meet in Kubernetes. docs/explore.md explains the format.

# One more replica, on whatever volume and node it gets.
- on: growth
  weight: 4
  retires: true
  when: &healthy
    until: { all: [{ reconcile: Completed }, { ready: hosts }] }
    for: 15s
    timeout: 30m
  steps:
    - maybe: [{ leftover_volume: { node: $next, like: $first, queued_insert: true|false }, may_fail: true }]
    - maybe: [{ stale_config: { node: $next, lasts: 1s..2m, behind: 1s..1h }, may_fail: true }]
    - maybe: [slow: { node: $next, what: load|termination, by: 1s..1m }]
    - scale: { cluster: $cluster, replicas: $more_replicas }
    - &operator-may-restart
      maybe:
        - until: { phase: { name: publish|exclude|restart|statefulset|migrate|include|finalize|clean_up } }
          timeout: 3m
          may_fail: true
        - maybe: [wait: 1s..1m]
        - restart: operator
# One more replica for a while.
- on: cluster
  weight: 2
  when: *healthy
  steps:
    - scale: { cluster: $cluster, replicas: $more_replicas }
    - *healthy
    - maybe: [delete_pod: $first|$next, *healthy]
    - scale: { cluster: $cluster, replicas: $replicas }
    - *operator-may-restart
# A change that is taken back, or overtaken by another, while its pass runs.
- on: cluster
  weight: 2
  when: *healthy
  steps:
    - scale: { cluster: $cluster, replicas: $more_replicas }
    - until: { phase: { name: statefulset|migrate|include, node: $next } }
      timeout: 3m
      may_fail: true
    - maybe: [wait: 1s..15s]
    - one_of:
        - [apply: { spec: { configuration: { settings: { max_concurrent_queries: 400 } } } }, *healthy]
        - [wait: 1s]
    - scale: { cluster: $cluster, replicas: $replicas }
- on: node
  when: *healthy
  steps:
    - { drain: $node, as: machine }
    - maybe: [wait: 1s..2m]
    - uncordon: machine
- on: cluster
  when: *healthy
  steps:
    - scale: { cluster: $cluster, shards: $more_shards }
    - *operator-may-restart
# A setting that needs a restart, or one that does not.
- on: replica
  weight: 2
  when: *healthy
  steps: &reconfigure
    - one_of:
        - [apply: { spec: { configuration: { settings: { mark_cache_size: 1073741824|2147483648 } } } }]
        - [apply: { spec: { configuration: { settings: { max_concurrent_queries: 200|300 } } } }]
    - *operator-may-restart
- on: replica
  weight: 2
  when: *healthy
  steps: &interrupt
    - one_of:
        - [delete_pod: $node]
        - [restart: $node]
        - [partition: [$node], wait: 1s..1m, heal: all]
- on: cluster
  when: *healthy
  steps:
    - sql: { node: $first, query: "CREATE TABLE IF NOT EXISTS default.explored ON CLUSTER '$cluster' (id UInt64) ENGINE = MergeTree ORDER BY id" }
- on: cluster
  steps:
    - restart: { node: operator, down: 1s|1s..2m }

- { on: host, careful: false, steps: *interrupt }
- { on: host, careful: false, steps: *reconfigure }
- { on: host, careful: false, steps: [delete_volume: $node] }
- { on: cluster, careful: false, steps: [restart: { node: keeper, down: 1s..2m }] }
- { on: cluster, careful: false, steps: [delete_installation: all, apply: {}, *operator-may-restart] }
