name: The active node is sealed, and unsealed 10 s later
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
  - { seal: leader, as: old, measure: seal }
  - { until: leader, measure: new active node }
  - wait: 10s
  - unseal: old
  - { until: { all: [{ voter: servers }, { failure_tolerance: 1 }, autopilot_healthy] }, measure: whole again }
expect: pass
