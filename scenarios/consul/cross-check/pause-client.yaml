name: A client freezes for 20 s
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
  - pause: c1
  - parallel:
      - [{ until: { member: { node: c1, status: failed } }, measure: seen failed }]
      - [{ wait: 20s }]
  - resume: c1
  - { until: { member: { node: c1, status: alive } }, measure: seen alive }
