name: One survivor is recovered with peers.json, and two new servers join it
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
  - { kill: leader, as: kept }
  - destroy: followers
  - recover_peers: kept
  - start: kept
  - { until: leader, measure: leader }
  - get: { node: kept, key: before }
  - add: { servers: 2 }
  - { until: { voters: 3 }, measure: three voters }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
