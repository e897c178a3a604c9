name: All servers restart at once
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
  - restart: servers
  - { until: leader, measure: leader }
  - { until: { request_ok: servers }, measure: requests work }
  - get: { node: leader, key: before }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
