name: Two servers are added at once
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
  - { add: { servers: 2 }, as: new }
  - { until: { peer: new }, measure: peers }
  - { until: { voters: 5 }, measure: five voters }
expect: pass
