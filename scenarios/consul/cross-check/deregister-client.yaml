name: A live client is removed from the catalog
consul: { version: 1.7.3, servers: 3, clients: 2 }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - deregister: { node: c1 }
  - until: { not: { registered: c1 } }
  - { until: { registered: c1 }, timeout: 150s, measure: registered again }
