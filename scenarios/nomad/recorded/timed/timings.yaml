name: The steps whose real times are in timings.csv
nomad: { version: 1.11.3 }
begin: stopped
aftermath: false
seeds: 10
steps:
  - start: servers
  - { until: leader, measure: start_to_leader@3 }
  - wait: 12s..22s
  - { kill: leader, as: old }
  - { until: leader, measure: leader_kill_to_leader@3 }
  - { until: { member: { node: old, status: failed, seen_by: leader } }, measure: leader_to_member_failed@3 }
  - { until: { voters: 2 }, measure: member_failed_to_removal@3 }
  - wait: 0s..10s
  - start: old
  - { until: { voters: 3 }, measure: return_to_voter@3 }
  - wait: 2s
  - { leave: follower, as: gone, measure: follower_leave@3 }
  - wait: 0s..10s
  - add: { servers: 1 }
  - { until: { voters: 3 }, measure: add_to_voter@3 }
  - wait: 2s
  - pause: leader
  - { until: leader, measure: leader_pause_to_leader@3 }
