name: A killed server is forced out before gossip has noticed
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
  - { kill: follower, as: it }
  - force_leave: { node: it }
  - { until: { voters: 2 }, measure: removed }
  - { until: { member: { node: it, status: left } }, measure: left }
  - start: it
  - { until: { voter: it }, measure: voter again }
expect: pass
