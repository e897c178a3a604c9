name: The leader is killed, with a Raft multiplier of 5
nomad: { version: 1.11.3, config: { server: { raft_multiplier: 5 } } }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 1s
  - put: { node: leader, key: before }
  - wait: 12s..22s
  - { kill: leader, as: old }
  - { until: leader, measure: new leader }
  - start: old
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }] }, measure: whole again }
expect: pass
