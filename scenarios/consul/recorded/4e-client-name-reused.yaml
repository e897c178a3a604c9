name: Recorded 4e, a new client takes the name of an old one
description: >-
  The newcomer, c3, has another address and an empty disk. The old client is alive, has failed or has left. In the
  base it is alive, and the node IDs differ.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
  node_config: { c1: { node_id: &id 00000000-0000-0000-0000-000000000101 } }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 20
invariants:
  catalog_matches_agents: off   # two agents fight over one entry, which would keep the run open for an hour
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
        - wait: 12s..12500ms
  - &new-id { add: { clients: 1, config: { node_name: c1 } } }
  - wait: 80s
  - measure: 4e-alive-new-id
    may_fail: true
    repeat: &loses
      times: 1
      steps:
        - { until: { logged: { node: c3, text: minority in name conflict resolution } }, timeout: 1ms }
        - { until: { all: [{ member: { node: c1, status: alive, seen_by: servers } }, { registered: c1 }] }, timeout: 1ms }
        - put: c3
expect: { violates: [members_converge], share: 90%..100% }
variants:
  alive-same-id:
    steps:
      - *boot
      - &same-id { add: { clients: 1, config: { node_name: c1, node_id: *id } } }
      - wait: 80s
      - measure: 4e-alive-same-id
        may_fail: true
        repeat: *loses
  failed-new-id:
    steps:
      - *boot
      - kill: c1
      - until: { member: { node: c1, status: failed } }
      - wait: 3s
      - *new-id
      - parallel:
          - - { until: &accepted { member: { node: c3, status: alive, seen_by: servers } }, timeout: 80s, may_fail: true, measure: 4e_failed_restart_to_accepted@5 }
          - - wait: 80s
      - { assert: &refused-first { all: [{ logged: { node: servers, text: "Old state: 2" } }, *accepted, { registered: c3 }] }, may_fail: true, measure: 4e-failed-new-id }
    expect: pass
  failed-same-id:
    steps:
      - *boot
      - kill: c1
      - until: { member: { node: c1, status: failed } }
      - wait: 3s
      - *same-id
      - parallel:
          - - { until: *accepted, timeout: 80s, may_fail: true, measure: 4e_failed_restart_to_accepted@5 }
          - - wait: 80s
      - { assert: *refused-first, may_fail: true, measure: 4e-failed-same-id }
    expect: pass
  left-new-id:
    steps:
      - *boot
      - leave: c1
      - *new-id
      - measure: 4e-left-new-id
        may_fail: true
        repeat:
          times: 1
          steps:
            - { until: *accepted, timeout: 1s }
            - { until: { registered: c3 }, timeout: 80s }
    expect: pass
  left-same-id:
    steps:
      - *boot
      - leave: c1
      - *same-id
      - measure: 4e-left-same-id
        may_fail: true
        repeat:
          times: 1
          steps:
            - { until: *accepted, timeout: 1s }
            - { until: { registered: c3 }, timeout: 80s }
    expect: pass
