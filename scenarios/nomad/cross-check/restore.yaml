name: A snapshot is restored into three new servers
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
  - save_snapshot: follower
  - recreate: { node: servers, keep: [] }
  - until: leader
  - { restore_snapshot: follower, measure: restore }
  - get: { node: servers, key: before }
  - wait: 15s
  - assert: { all: [{ voters: 3 }, autopilot_healthy] }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
