name: With clean-up off, a dead server keeps its vote
nomad: { version: 1.11.3, config: { autopilot: { cleanup_dead_servers: false } } }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 1s
  - put: { node: leader, key: before }
  - wait: 12s..22s
  - { kill: follower, as: it }
  - { until: { member: { node: it, status: failed, seen_by: leader } }, measure: seen failed }
  - wait: 15s
  - assert: { voters: 3 }
  - start: it
  - { until: { failure_tolerance: 1 }, measure: whole again }
expect: pass
