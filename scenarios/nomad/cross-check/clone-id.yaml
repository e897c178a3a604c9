name: A new server is cloned from the disk of a follower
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
  - { stop: follower, as: it }
  - { add: { clone_of: it }, as: clone }
  - start: it
  - { until: { logged: { node: servers, text: removed server with duplicate ID } }, timeout: 70s, may_fail: true, measure: duplicate removed }
  - wait: 30s
  - { assert: { voters: 4 }, may_fail: true, measure: four voters }
  - destroy: clone
expect: { holds: [leader_available, requests_succeed, one_leader_per_term] }
