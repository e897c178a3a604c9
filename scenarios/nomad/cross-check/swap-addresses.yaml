name: Two followers swap their addresses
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
  - swap_ips: pair
  - start: pair
  - { until: leader, timeout: 30s, may_fail: true, measure: leader }
  - { until: { logged: { node: servers, text: Conflicting address } }, timeout: 10s, may_fail: true, measure: conflict was logged }
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }] }, timeout: 3m, may_fail: true, measure: whole again }
expect: { violates: [quorum_kept], share: 100%, holds: [leader_available, one_leader_per_term] }
