name: The active node is cut off for 30 s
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
  - { put: leader, as: old }
  - partition: [old]
  - parallel: [[{ until: { logged: { node: old, text: leadership lost } }, measure: steps down }], [{ until: leader, measure: new active node }], [{ wait: 30s }]]
  - heal: all
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }, autopilot_healthy] }, measure: whole again }
expect: pass
