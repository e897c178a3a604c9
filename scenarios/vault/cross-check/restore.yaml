name: A snapshot is restored into the running cluster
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
  - save_snapshot: leader
  - put: { node: leader, key: after }
  - restore_snapshot: leader
  - until: { logged: { node: servers, text: restored user snapshot } }
  - { get: { node: s1, key: before }, measure: served again }
  - { get: { node: s1, key: after }, may_fail: true, measure: later write is kept }
  - assert: { leader: s1 }
expect: pass
