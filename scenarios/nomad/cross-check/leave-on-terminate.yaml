name: Two servers that leave on SIGTERM shrink the cluster to one
nomad: { version: 1.11.3, config: { leave_on_terminate: true } }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 1s
  - put: { node: leader, key: before }
  - wait: 12s..22s
  - { stop: follower, as: first, measure: stop }
  - until: { voters: 2 }
  - { stop: followers, as: second }
  - { until: { voters: 1 }, measure: one voter }
  - put: leader
  - start: [first, second]
  - { until: { voters: 3 }, measure: three voters }
expect: pass
