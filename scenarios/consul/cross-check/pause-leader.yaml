name: The leader freezes, and thaws after another is elected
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
  - { pause: leader, as: old }
  - { until: leader, measure: new leader }
  - resume: old
  - { until: { all: [members_converge, voters_match, { failure_tolerance: 1 }] }, timeout: 2m, measure: whole again }
  - get: { node: leader, key: before }
