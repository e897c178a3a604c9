name: The leader freezes for 20 s, and thaws after another is elected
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
  - { pause: leader, as: old }
  - parallel: [[{ until: leader, measure: new leader }], [{ wait: 20s }]]
  - resume: old
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }] }, measure: whole again }
  - get: { node: leader, key: before }
expect: pass
