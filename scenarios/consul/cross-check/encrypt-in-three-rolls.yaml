name: Gossip encryption is turned on in three rolling restarts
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
  - set_config: { node: all, config: { encrypt: the-key, encrypt_verify_incoming: false, encrypt_verify_outgoing: false } }
  - for_each: &roll
      node: all
      as: it
      steps:
        - restart: it
        - { until: { all: [members_converge, { voters: 3 }, { request_ok: it }] }, for: 5s, timeout: 2m }
    measure: first roll
  - set_config: { node: all, config: { encrypt_verify_outgoing: true } }
  - { for_each: *roll, measure: second roll }
  - set_config: { node: all, config: { encrypt_verify_incoming: true } }
  - { for_each: *roll, measure: third roll }
  - get: { node: c1, key: before }
