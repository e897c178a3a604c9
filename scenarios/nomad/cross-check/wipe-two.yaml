name: Both followers are wiped while the leader runs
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
  - { kill: followers, as: pair }
  - wipe: pair
  - start: pair
  - { until: leader, timeout: 30s, may_fail: true, measure: leader }
  - { until: { request_ok: servers }, timeout: 30s, may_fail: true, measure: requests work }
  - { get: { node: leader, key: before }, may_fail: true, measure: old data }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, requests_succeed, voters_match, one_leader_per_term] }
