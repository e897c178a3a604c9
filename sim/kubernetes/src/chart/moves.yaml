# What operators and clusters do on Kubernetes. A careful operator waits for what `kubectl` shows.

- on: server
  weight: 3
  when: &rolled-out { until: rolled_out }
  steps:
    - one_of: [[delete_pod: $node], [evict: $node], [delete_pod: { node: $node, force: true }], [kill: $node, wait: 20s]]
- on: server
  when: *rolled-out
  steps: [delete_volume: $node]
- on: client
  when: *rolled-out
  steps: [delete_pod: $node]
- on: workload
  weight: 3
  when: *rolled-out
  steps: [rollout_restart: $node]
- on: cluster
  when: *rolled-out
  steps:
    - scale: $more_replicas
    - *rolled-out
    - maybe: [wait: 15s..2m]
    - scale: $replicas
- on: node
  weight: 3
  when: *rolled-out
  steps:
    - drain: $node
    - maybe: [wait: 1s..15s|15s..2m]
    - uncordon: $node
- on: node
  weight: 2
  when: *rolled-out
  steps:
    - lose_node: $node
    - wait: 15s..2m|2m..10m
    - return_node: $node
- on: server
  careful: false
  steps:
    - one_of: [[delete_pod: $node], [delete_volume: $node], [lose_node: $node]]
