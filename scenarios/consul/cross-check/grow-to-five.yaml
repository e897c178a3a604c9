name: Two servers are added at once
consul: { version: 1.7.3, servers: 3, clients: 1 }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - add: { servers: 2 }
  - { until: { peer: servers }, measure: peers }
  - { until: { voters: 5 }, measure: five voters }
  - assert: { leader_changes: { at_most: 1 } }
