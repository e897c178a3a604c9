name: A new node with a new ID takes the address of a dead one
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
  - { kill: follower, as: it }
  - wipe: it
  - start: it
  - { until: { logged: { node: servers, text: removed server with duplicate address } }, measure: old peer removed }
  - assert: { not: { voter: it } }
  - { until: { all: [{ voter: it }, { voters: 3 }] }, measure: voter }
expect: pass
