name: All nodes are killed, and start together
vault: { version: 2.0.1 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - init: s1
  - until: { all: [{ voter: servers }, autopilot_healthy] }
  - put: { node: leader, key: before }
  - wait: 15s..25s
  - kill: servers
  - start: servers
  - { until: leader, measure: active node }
  - get: { node: leader, key: before }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
