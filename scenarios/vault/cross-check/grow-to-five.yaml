name: Two nodes are added at once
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
  - { add: { servers: 2 }, as: new }
  - { until: { not: { any: [{ sealed: s4 }, { sealed: s5 }] } }, measure: unsealed }
  - { until: { voters: 5 }, measure: five voters }
expect: pass
