name: Both clients are cut off from the servers for 30 s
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
  - partition: [clients]
  - parallel:
      - [{ until: { member: { node: clients, status: failed, seen_by: servers } }, measure: seen failed }]
      - [{ wait: 30s }]
  - { put: c1, must_fail: true }
  - heal: all
  - { until: members_converge, measure: members converge }
  - { until: { request_ok: clients }, measure: requests work }
