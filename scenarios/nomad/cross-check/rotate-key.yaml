name: The gossip key is rotated, and a server restarts with the old `encrypt`
nomad: { version: 1.11.3, config: { server: { encrypt: key-1 } } }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 1s
  - put: { node: leader, key: before }
  - wait: 12s..22s
  - { keyring: { install: key-2 }, measure: install }
  - keyring: { use: key-2 }
  - keyring: { remove: key-1 }
  - { restart: follower, as: it }
  - { until: { logged: { node: it, text: "Re-joined to previously known node" } }, timeout: 20s, may_fail: true, measure: rejoined }
  - { until: { member: { node: servers, status: alive } }, measure: members converge }
  - { add: { servers: 1 }, as: new }
  - { until: { peer: new }, timeout: 15s, may_fail: true, measure: the old key joins }
  - destroy: new
expect: pass
