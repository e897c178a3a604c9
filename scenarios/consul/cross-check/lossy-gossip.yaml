name: Three datagrams in ten are lost while a client dies
consul: { version: 1.7.3, servers: 3, clients: 3 }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - { drop: { from: all, protocol: udp, share: 30% } }
  - wait: 20s
  - { assert: members_converge, may_fail: true, measure: nobody failed by then }
  - kill: c1
  - { until: { member: { node: c1, status: failed } }, timeout: 1m, may_fail: true, measure: seen failed }
