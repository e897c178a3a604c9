name: Recorded 4h, the servers are replaced one by one
description: >-
  A new server becomes a voter before each old one is stopped, while a client writes. In the base the old ones leave.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 20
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
  - parallel:
      - - for_each:
            node: servers
            as: old
            steps: [{ add: { servers: 1 } }, { until: { voters: 4 } }, { leave: old }, { until: { voters: 3 } }]
          measure: 4h_leave_to_healed@5
      - - &writes { repeat: { times: 90, steps: [{ put: c1, may_fail: true }, { wait: 1s }] } }
  - wait: 10s
  - measure: 4h-leave
    may_fail: true
    repeat: &healed
      times: 1
      steps: [{ until: { all: [{ voters: 3 }, { voter: [s4, s5, s6] }] }, timeout: 1ms }, { put: [s4, s5, s6] }, { get: { node: leader, key: before } }]
expect: pass
variants:
  kill:
    steps:
      - *boot
      - parallel:
          - - for_each:
                node: servers
                as: old
                steps: [{ add: { servers: 1 } }, { until: { voters: 4 } }, { kill: old }, { until: { voters: 3 } }]
              measure: 4h_kill_to_healed@5
          - - *writes
      - wait: 10s
      - { measure: 4h-kill, may_fail: true, repeat: *healed }
