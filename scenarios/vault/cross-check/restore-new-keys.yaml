name: A snapshot is restored into a new Shamir cluster, whose nodes seal themselves
vault: { version: 2.0.1, seal: shamir }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - init: s1
  - unseal: s1
  - until: leader
  - unseal: followers
  - until: { all: [{ voter: servers }, autopilot_healthy] }
  - put: { node: leader, key: before }
  - wait: 15s..25s
  - save_snapshot: leader
  - recreate: { node: servers, keep: [] }
  - init: s1
  - unseal: s1
  - until: leader
  - unseal: followers
  - until: { voter: servers }
  - restore_snapshot: s1
  - { until: { sealed: servers }, timeout: 30s, measure: all sealed }
  - unseal: servers
  - { until: leader, measure: active node }
  - get: { node: leader, key: before }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
