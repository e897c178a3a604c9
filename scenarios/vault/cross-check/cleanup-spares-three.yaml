name: Clean-up with a min_quorum of 3 leaves a dead voter until a fourth node joins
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
  - set_autopilot: { config: { cleanup_dead_servers: true, min_quorum: 3, dead_server_last_contact_threshold: 1m } }
  - { destroy: follower, as: dead }
  - { until: { not: autopilot_healthy }, measure: unhealthy }
  - wait: 65s
  - assert: { peer: dead }
  - { add: { servers: 1 }, as: new }
  - { until: { not: { peer: dead } }, measure: dead node removed }
  - { until: { voter: new }, measure: voter }
expect: pass
