name: One survivor is recovered with peers.json, and two new nodes join it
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
  - { kill: follower, as: kept }
  - destroy: [leader, followers]
  - recover_peers: kept
  - start: kept
  - { until: leader, measure: active node }
  - get: { node: kept, key: before }
  - add: { servers: 2 }
  - { until: { voters: 3 }, measure: three voters }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
