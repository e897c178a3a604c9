name: Both followers freeze for 70 s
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
  - { pause: followers, as: frozen }
  - parallel:
      - [{ until: { logged: { node: servers, text: failed to contact quorum } }, measure: leader steps down }]
      - [{ wait: 70s }]
  - resume: frozen
  - { until: leader, measure: leader }
  - get: { node: leader, key: before }
expect: { violates: [leader_available], share: 100%..100%, holds: [members_converge, voters_match] }
