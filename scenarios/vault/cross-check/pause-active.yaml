name: The active node freezes for 30 s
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
  - { pause: leader, as: old }
  - parallel: [[{ until: leader, measure: new active node }], [{ wait: 30s }]]
  - resume: old
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }, autopilot_healthy] }, measure: whole again }
  - get: { node: servers, key: before }
expect: pass
