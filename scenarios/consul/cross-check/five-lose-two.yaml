name: Two followers of five servers vanish
consul: { version: 1.7.3, servers: 5, clients: 1 }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - until: { voters: 5 }
  - { destroy: follower }
  - { destroy: follower }
  - { until: { voters: 3 }, timeout: 1m, measure: three voters }
  - put: c1
