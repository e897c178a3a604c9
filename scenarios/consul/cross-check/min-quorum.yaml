name: Autopilot keeps a dead voter until min_quorum is lowered
consul: { version: 1.7.3, servers: 4, clients: 1, config: { autopilot: { min_quorum: 4 } } }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - until: { voters: 4 }
  - kill: follower
  - wait: 35s
  - assert: { voters: 4 }
  - set_autopilot: { config: { min_quorum: 3 } }
  - { until: { voters: 3 }, timeout: 1m, measure: removed }
