name: Two standbys swap their addresses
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
  - { kill: followers, as: pair }
  - swap_ips: pair
  - start: pair
  - wait: 1s
  - { until: { request_ok: servers }, timeout: 60s, may_fail: true, measure: requests work }
  - { until: autopilot_healthy, timeout: 20s, may_fail: true, measure: healthy }
  - destroy: pair
expect: { violates: [quorum_kept, leader_available, requests_succeed, voters_match], share: 100%, holds: [one_leader_per_term] }
