name: Recorded 4i and 4j, the leader is cut off or frozen
description: >-
  Another is elected and autopilot removes the old one. A leader that was cut off returns with a higher term, and a
  frozen one does not. The base cuts it off.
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
  - for_each: { node: leader, as: old, steps: [{ partition: [old] }] }
  - wait: 60s
  - heal: all
  - parallel:
      - - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 120s, may_fail: true, measure: 4i_heal_to_last_promotion@5 }
      - - wait: 120s
  - { assert: &deposed { all: [{ logged: { node: servers, text: peer has newer term } }, { leader_changes: { at_least: 3 } }] }, may_fail: true, measure: 4i-deposes }
  - measure: 4i
    may_fail: true
    repeat: &healed
      times: 1
      steps: [{ until: *three-voters, timeout: 1ms }, { put: servers }, { get: { node: leader, key: before } }]
expect: { holds: [acked_writes_survive, one_leader_per_term] }
variants:
  random-phase:
    steps:
      - *boot
      - wait: 0s..60s
      - for_each: { node: leader, as: old, steps: [{ partition: [old] }] }
      - wait: 45s..75s
      - heal: all
      - wait: 120s
      - { assert: *deposed, may_fail: true, measure: 4i-deposes-random-phase }
      - { measure: 4i-random-phase, may_fail: true, repeat: *healed }
  frozen:
    steps:
      - *boot
      - { pause: leader, as: old }
      - wait: 30s
      - resume: old
      - parallel:
          - - { until: *three-voters, timeout: 90s, may_fail: true, measure: 4j_sigcont_to_last_promotion@5 }
          - - wait: 90s
      - measure: 4j
        may_fail: true
        repeat:
          times: 1
          steps:
            - { until: { all: [{ logged: { node: servers, text: removing server by ID } }, { leader_changes: { at_least: 2, at_most: 2 } }] }, timeout: 1ms }
            - repeat: *healed
    expect: pass
