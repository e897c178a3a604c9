name: Two step-downs follow each other within seconds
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
  - { step_down: leader, as: first }
  - until: { not: { leader: first } }
  - until: leader
  - wait: 1s
  - { step_down: leader, as: second }
  - until: { not: { leader: second } }
  - { until: leader, measure: active node }
expect: pass
