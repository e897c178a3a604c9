name: A StatefulSet rollout leaves the cluster without a leader
source: hashicorp/consul-k8s#1612, hashicorp/consul-k8s#3000
description: >-
  The report saw about 5 minutes without a leader. From 1.13.0 to 1.13.3, a server that returns with a high term can also
  unseat one leader after another (hashicorp/raft#524), which waiting does not help.
assumes:
  - A pod takes 2 to 10 seconds to come back, and is ready within 3 seconds of knowing a leader, 5 seconds after its start at the earliest.
consul: { version: 1.13.2, servers: 3 }
seeds: 20
aftermath: false
steps:
  - for_each:
      node: [s3, s2, s1]
      as: it
      steps:
        - stop: it
        - recreate: { node: it, keep: [name, disk], down: 2s..10s }
        - wait: 5s
        - until: { expr: 'it.raft.leader != ""' }   # the chart's readiness probe
          timeout: 2h
        - wait: 0s..3s
  - wait: 2m
expect: { violates: [quorum_kept], share: 50%..100%, holds: [acked_writes_survive] }
variants:
  leave-on-terminate:
    consul: { server_config: { leave_on_terminate: true } }
    # A leader that misses the leave still counts that voter, and can lose its quorum for a moment.
    expect: { violates: [quorum_kept], share: 0%..10%, holds: [leader_available, acked_writes_survive] }
  gated:
    consul: { version: 1.13.4 }
    steps: &gated
      - for_each:
          node: [s3, s2, s1]
          as: it
          steps:
            - stop: it
            - recreate: { node: it, keep: [name, disk], down: 2s..10s }
            - until: { all: [{ voter: servers }, autopilot_healthy] }
              for: 10s
              timeout: 2h
    expect: pass
  gated-before-the-fix:
    steps: *gated
    expect: { violates: [requests_succeed], share: 80%..100% }
