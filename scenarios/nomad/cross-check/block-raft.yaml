name: Raft and RPC to one follower are blocked for 30 s, while gossip works
nomad: { version: 1.11.3 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 1s
  - put: { node: leader, key: before }
  - wait: 12s..22s
  - { put: follower, as: it }
  - { drop: { from: it, port: 4647, both_ways: true }, for: 30s }
  - { until: { not: autopilot_healthy }, timeout: 25s, may_fail: true, measure: unhealthy }
  - wait: 10s
  - assert: { voters: 3 }
  - { until: { all: [autopilot_healthy, { failure_tolerance: 1 }] }, measure: whole again }
expect: pass
