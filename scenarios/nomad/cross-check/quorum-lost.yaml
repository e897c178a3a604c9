name: Both followers are down for 20 s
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
  - { kill: followers, as: down }
  - parallel: [[{ until: { logged: { node: servers, text: failed to contact quorum } }, measure: leader steps down }], [{ wait: 20s }]]
  - start: down
  - { until: leader, measure: leader }
  - get: { node: leader, key: before }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
