name: A new server that is unhealthy for 16 s is promoted at the next tick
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
  - make_leader: s1
  - { add: { servers: 1 }, as: new }
  - until: { peer: new }
  - pause: new
  - wait: 16s
  - resume: new
  - { until: { voter: new }, measure: promoted after the thaw }
expect: pass
