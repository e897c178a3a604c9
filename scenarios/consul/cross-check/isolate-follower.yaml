name: A follower is cut off for 25 s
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
  - { partition: [follower], as: it }
  - parallel:
      - [{ until: { member: { node: it, status: failed, seen_by: any } }, measure: seen failed }]
      - [{ wait: 25s }]
  - heal: all
  - { until: { all: [members_converge, voters_match, { failure_tolerance: 1 }] }, timeout: 150s, measure: whole again }
  - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: leader was deposed }
