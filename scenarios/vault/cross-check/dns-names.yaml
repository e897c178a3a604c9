name: With names as cluster addresses, every node moves
vault: { version: 2.0.1, config: { cluster_addr: "https://vault-1.example.com:8201" } }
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
  - change_ip: servers
  - start: servers
  - { until: leader, measure: active node }
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }, autopilot_healthy] }, measure: whole again }
  - get: { node: leader, key: before }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
