name: The gossip key is rotated, and a server restarts with the old key still in its config
consul: { version: 1.7.3, servers: 3, clients: 1, config: { encrypt: old-key } }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - { keyring: { use: new-key }, must_fail: true }   # not installed yet
  - { keyring: { install: new-key }, measure: install }
  - { keyring: { remove: old-key }, must_fail: true }   # still in use
  - { keyring: { use: new-key }, measure: use }
  - { keyring: { remove: old-key }, measure: remove }
  - { restart: follower, as: it }
  - { until: { all: [members_converge, { voters: 3 }] }, timeout: 2m, measure: whole again }
  - add: { clients: 1, config: { encrypt: new-key } }
  - { until: { registered: c2 }, timeout: 1m, measure: new client registered }
