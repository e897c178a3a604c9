name: The leader is killed at raft_multiplier 1, three times
consul: { version: 1.7.3, servers: 3, clients: 1, config: { performance: { raft_multiplier: 1 } } }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - repeat:
      times: 3
      steps:
        - { kill: leader, as: old }
        - { until: leader, measure: new leader }
        - start: old
        - until: { failure_tolerance: 1 }
        - wait: 10s..15s
