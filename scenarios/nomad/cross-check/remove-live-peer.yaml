name: A running follower is removed from Raft by hand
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
  - { put: follower, as: it }
  - remove_peer: { node: it }
  - until: { not: { peer: it } }
  - { until: { peer: it }, measure: peer again }
  - { until: { voter: it }, measure: voter again }
expect: pass
