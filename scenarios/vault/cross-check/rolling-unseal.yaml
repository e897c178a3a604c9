name: Each node is restarted and unsealed, the active one last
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
  - for_each: { node: servers, order: leader_last, as: it, steps: [{ restart: it }, { unseal: it }, { until: { all: [{ failure_tolerance: 1 }, { request_ok: servers }] }, measure: back }] }
  - get: { node: leader, key: before }
expect: pass
