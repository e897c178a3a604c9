name: A client joins with another gossip key, and then with the right one
consul: { version: 1.7.3, servers: 3, clients: 1, config: { encrypt: first-key } }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - { add: { clients: 1, config: { encrypt: second-key } } }
  - { join: { node: c2, to: s1 }, must_fail: true }
  - { put: c2, must_fail: true }
  - assert: { member: { node: c2, status: unknown } }
  - stop: c2
  - wipe: c2
  - set_config: { node: c2, config: { encrypt: first-key } }
  - start: c2
  - { until: { registered: c2 }, measure: registered }
