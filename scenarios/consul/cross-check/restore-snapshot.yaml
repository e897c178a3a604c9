name: A snapshot is saved, written over and restored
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
  - put: { node: c1, key: kept, value: old }
  - { save_snapshot: c1, measure: save }
  - put: { node: c1, key: kept, value: new }
  - put: { node: c1, key: later }
  - add: { clients: 1 }
  - until: { registered: c2 }
  - wait: 10s
  - { restore_snapshot: follower, measure: restore }
  - get: { node: all, key: kept, value: old }
  - { get: { node: c1, key: later }, must_fail: true }
  - { until: { registered: c2 }, timeout: 3m, measure: later client registered again }
  - put: c2
