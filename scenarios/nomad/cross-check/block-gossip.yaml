name: Gossip with one follower is blocked, while Raft works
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
  - drop: { from: it, port: 4648, both_ways: true }
  - { until: { member: { node: it, status: failed, seen_by: any } }, measure: seen failed }
  - { until: { voters: 2 }, timeout: 45s, may_fail: true, measure: removed }
  - heal: all
  - { until: { voter: it }, measure: voter again }
expect: pass
