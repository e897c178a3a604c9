name: The leader of three leaves, and returns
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
  - { leave: leader, as: old, measure: leave }
  - { until: leader, measure: new leader }
  - assert: { voters: 2 }
  - start: old
  - { until: { voter: old }, measure: voter again }
