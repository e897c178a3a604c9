name: Recorded 4a, a follower returns on a new address
description: >-
  It keeps its name, node ID and disk. The base kills it and starts it again at once.
consul:
  version: 1.7.3
  servers: 3
  clients: 3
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
        - for_each: { node: [c1, c2], as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: [c1, c2] }
        - put: { node: leader, key: before }
        - wait: 12s..12500ms
  - { kill: follower, as: it }
  - swap_ips: [it, c3]   # c3 never runs, so the old address refuses connections
  - start: it
  - parallel:
      - - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 150s, may_fail: true, measure: 4a_kill_to_last_promotion@5 }
      - - wait: 150s
  - { assert: &deposed { all: [{ logged: { node: servers, text: peer has newer term } }, { leader_changes: { at_least: 2 } }] }, may_fail: true, measure: 4a-kill-deposes }
  - measure: 4a-kill
    may_fail: true
    repeat: &healed
      times: 1
      steps: [{ until: *three-voters, timeout: 1ms }, { put: servers }, { get: { node: leader, key: before } }]
expect: { holds: [acked_writes_survive, one_leader_per_term] }
variants:
  kill-wait:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wait: 35s
      - swap_ips: [it, c3]   # c3 never runs, so the old address refuses connections
      - start: it
      - parallel:
          - - { until: *three-voters, timeout: 150s, may_fail: true, measure: 4a_kill_wait_to_last_promotion@5 }
          - - wait: 150s
      - { assert: *deposed, may_fail: true, measure: 4a-kill-wait-deposes }
      - { measure: 4a-kill-wait, may_fail: true, repeat: *healed }
  leave:
    steps:
      - *boot
      - { leave: follower, as: it }
      - swap_ips: [it, c3]   # c3 never runs, so the old address refuses connections
      - start: it
      - parallel:
          - - { until: *three-voters, timeout: 150s, may_fail: true, measure: 4a_leave_to_last_promotion@5 }
          - - wait: 150s
      - { assert: *deposed, may_fail: true, measure: 4a-leave-deposes }
      - { measure: 4a-leave, may_fail: true, repeat: *healed }
  kill-wait-random-phase:
    steps:
      - *boot
      - wait: 0s..60s
      - { kill: follower, as: it }
      - wait: 25s..45s   # the address can be reclaimed 30 s after the failure
      - swap_ips: [it, c3]   # c3 never runs, so the old address refuses connections
      - start: it
      - wait: 150s
      - { assert: *deposed, may_fail: true, measure: 4a-kill-wait-deposes-random-phase }
      - { measure: 4a-kill-wait-random-phase, may_fail: true, repeat: *healed }
