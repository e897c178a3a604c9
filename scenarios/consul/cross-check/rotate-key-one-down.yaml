name: The gossip key is rotated while a client is down, which returns with only the old key
consul: { version: 1.7.3, servers: 3, clients: 2, config: { encrypt: old-key } }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - kill: c1
  - until: { member: { node: c1, status: failed } }
  - { keyring: { install: new-key }, measure: install }   # a failed member is not asked
  - keyring: { use: new-key }
  - keyring: { remove: old-key }
  - set_config: { node: c1, config: { encrypt: new-key } }   # the keyring on its disk wins
  - start: c1
  - { join: { node: c1, to: s1 }, must_fail: true }
  - { put: c1, must_fail: true }
  - assert: { member: { node: c1, status: failed } }
# Gossip can miss a member, and then the keyring command is refused.
expect: { violates: [members_converge, requests_succeed], share: 90%..100%, holds: [leader_available], stuck: true }
