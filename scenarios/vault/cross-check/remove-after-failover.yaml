name: A node is removed while it is down, and another node becomes active before it starts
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
  - { stop: follower, as: it }
  - remove_peer: { node: it }
  - { step_down: leader, as: old }
  - until: { not: { leader: old } }
  - until: leader
  - start: it
  - { until: { sealed: it }, timeout: 40s, may_fail: true, measure: seals itself }
  - { until: { request_ok: it }, timeout: 5s, may_fail: true, measure: forwards }
  - destroy: it
expect: pass
