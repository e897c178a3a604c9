name: The active node is killed, with a performance multiplier of 1
vault: { version: 2.0.1, config: { storage: { raft: { performance_multiplier: 1 } } } }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - init: s1
  - until: { all: [{ voter: servers }, autopilot_healthy] }
  - put: { node: leader, key: before }
  - wait: 15s..25s
  - { kill: leader, as: old }
  - { until: leader, measure: new active node }
  - start: old
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }, autopilot_healthy] }, measure: whole again }
expect: pass
