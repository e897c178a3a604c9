name: Two servers of three vanish, and the last recovers through peers.json
consul: { version: 1.7.3, servers: 3, clients: 1 }
begin: stopped
aftermath: false
invariants: { quorum_kept: off }   # the outage is deliberate
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - destroy: [s2, s3]
  - wait: 20s
  - stop: s1
  - recover_peers: s1
  - start: s1
  - { until: leader, measure: leader }
  - get: { node: s1, key: before }
  - add: { servers: 2 }
  - { until: { voters: 3 }, timeout: 2m, measure: three voters }
