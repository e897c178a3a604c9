name: A new node is left sealed for 20 s
vault: { version: 2.0.1, seal: shamir }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - init: s1
  - unseal: s1
  - until: leader
  - unseal: followers
  - until: { all: [{ voter: servers }, autopilot_healthy] }
  - put: { node: leader, key: before }
  - wait: 15s..25s
  - { add: { servers: 1 }, as: new }
  - wait: 20s
  - assert: { all: [{ sealed: new }, { not: { peer: new } }] }
  - { unseal: new, measure: unseal }
  - { until: { voter: new }, measure: voter }
expect: pass
