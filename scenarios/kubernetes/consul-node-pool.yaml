name: Move Consul to a new node pool by drains
description: The budget lets the next server go as soon as the last is ready, and that is before it votes.
consul: { version: 1.21.5, clients: 6 }
kubernetes: { version: 1.34, nodes: 6 }
seeds: 20
steps:
  - cordon: [n1, n2, n3]
  - for_each:
      node: [n1, n2, n3]
      as: old
      steps:
        - drain: old
        - { until: { all: [rolled_out, { voter: servers }] }, for: 10s }
        - delete_node: old
expect: pass
variants:
  all-at-once-before-chart-1.4.0:
    consul: { server_config: { leave_on_terminate: false, autopilot: { min_quorum: 0 } } }
    aftermath: false
    steps:
      - { drain: [n1, n2, n3], timeout: 1h }
      - wait: 2m
    expect: { violates: [quorum_kept], share: 50%..100% }
  # The first server has nowhere to go, so the budget holds the second drain up.
  local-volumes:
    kubernetes: { volumes: local }
    aftermath: false
    steps:
      - drain: n1
      - { drain: n2, timeout: 2m, must_fail: true }
      - uncordon: [n1, n2]
      - until: rolled_out
