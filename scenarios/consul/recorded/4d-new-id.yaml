name: Recorded 4d, a wiped follower returns with a new node ID
description: >-
  It keeps its name and address. If it returns before it is seen to fail, the catalog reserves its name for the old
  ID.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 30
steps:
  - &boot
    name: boot as recorded
    repeat:
      times: 1
      steps:
        - for_each: { node: servers, as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: leader
        - wait: 0s..250ms   # the recording polled
        - for_each: { node: clients, as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: clients }
        - put: { node: leader, key: before }
        - wait: 12s..12500ms
  - { kill: follower, as: it }
  - wipe: it
  - start: it
  - parallel:
      - - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 100s, may_fail: true, measure: 4d_at_once_to_last_promotion@5 }
      - - wait: 100s
  - { assert: { all: [{ logged: { node: it, text: is reserved by node } }, { expr: 'nodes.values().some(|n| n.catalog.some(|e| e.name == it.name && e.id != it.id))' }] }, may_fail: true, measure: 4d-at-once-catalog }
  - measure: 4d-at-once
    may_fail: true
    repeat:
      times: 1
      steps: [{ until: *three-voters, timeout: 1ms }, { put: servers }, { get: { node: leader, key: before } }]
expect: pass
variants:
  after-35s:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wipe: it
      - wait: 35s
      - start: it
      - parallel:
          - - { until: *three-voters, timeout: 100s, may_fail: true, measure: 4d_after_35s_to_last_promotion@5 }
          - - wait: 100s
      - { assert: { all: [*three-voters, { expr: 'nodes.values().some(|n| n.catalog.some(|e| e.name == it.name && e.id == it.id))' }] }, may_fail: true, measure: 4d-after-35s }
