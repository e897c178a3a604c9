name: A live client is forced to leave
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
  - { force_leave: { node: c1 }, measure: force-leave }
  - wait: 10s
  - { assert: { member: { node: c1, status: alive } }, may_fail: true, measure: alive after 10 s }
  - put: c1
