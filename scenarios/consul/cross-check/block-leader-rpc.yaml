name: Nobody can reach the leader's RPC port, but it can dial out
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
  - { drop: { from: all, to: leader, port: 8300 } }
  - wait: 30s
  - assert: { leader_changes: { at_most: 1 } }
  - put: leader
  - { put: c1, timeout: 5s, must_fail: true }
  - heal: all
  - { put: c1, may_fail: true, measure: write after healing }
