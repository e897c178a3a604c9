name: A node is removed while it is down, and then started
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
  - start: it
  - { until: { sealed: it }, timeout: 15s, may_fail: true, measure: seals itself }
  - kill: it
  - wipe: it
  - start: it
  - { until: { voter: it }, measure: voter again }
expect: pass
