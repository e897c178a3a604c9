name: A client of one cluster is joined to another
consul:
  version: 1.7.3
  clusters: { a: { servers: 1, clients: 1 }, b: { servers: 1, clients: 1 } }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - { join: { node: a.c1, to: b.c1 }, measure: join }
  - { until: { member: { node: a.s1, status: alive, seen_by: b.s1 } }, timeout: 1m, measure: servers meet }
  - wait: 20s
  - { assert: { voters: 1 }, may_fail: true, measure: still one voter each }
expect: { violates: [clusters_isolated], share: 100%..100% }
