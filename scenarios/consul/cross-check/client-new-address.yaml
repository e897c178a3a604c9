name: A killed client returns at once on a new address, with its name and disk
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
  - recreate: { node: c1, keep: [name, disk] }
  - { until: { member: { node: c1, status: alive } }, timeout: 150s, may_fail: true, measure: seen at the new address }
  - { assert: { logged: { node: servers, text: Conflicting address } }, may_fail: true, measure: conflict was logged }
expect: { violates: [members_converge], share: 90%..100% }
