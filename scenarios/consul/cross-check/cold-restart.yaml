name: All servers are killed, and restart with their data
consul: { version: 1.7.3, servers: 3, clients: 2 }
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
  - kill: servers
  - wait: 15s
  - start: servers
  - { until: leader, measure: leader }
  - { until: members_converge, measure: members converge }
  - put: leader   # a read in the instant of an election can come before the log is applied
  - get: { node: leader, key: before }
