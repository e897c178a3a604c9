name: A rollout of Consul's servers loses the quorum, with a chart before 1.4.0
source: hashicorp/consul-k8s#1612, hashicorp/consul-k8s#3000
description: >-
  A server that stops without leaving is refused at its new address, and is ready before it votes again. The report saw
  about 5 minutes without a leader. Up to Consul 1.13.3 a returning server can also unseat one leader after another.
consul:
  version: 1.13.2
  server_config: { leave_on_terminate: false, autopilot: { min_quorum: 0 } }
kubernetes: { version: 1.23 }
seeds: 20
aftermath: false
steps:
  - rollout_restart: servers
  - { until: rolled_out, timeout: 3h }
  - wait: 2m
expect: { violates: [quorum_kept], share: 80%..100%, holds: [acked_writes_survive] }
variants:
  chart-1.4.0:
    consul: { version: 1.18.0, server_config: null }
    # A leader that misses a leave still counts that voter, and can lose its quorum for a moment.
    expect: { violates: [quorum_kept], share: 0%..10%, holds: [leader_available, acked_writes_survive] }
  gated:
    consul: { version: 1.13.4 }
    steps:
      - for_each:
          node: [s3, s2, s1]
          as: it
          steps:
            - delete_pod: it
            - until: { all: [{ voter: servers }, autopilot_healthy] }
              for: 10s
    expect: pass
