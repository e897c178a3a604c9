name: Recorded 2e and 2f, gossip is filtered for 150 s
description: >-
  The TCP ping keeps a client without UDP alive. A client that can only dial out fails and rejoins over and over. The
  base drops UDP to c1.
consul:
  version: 1.7.3
  servers: 3
  clients: 3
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
        - wait: 12s..12500ms
  - drop: { from: all, to: c1, protocol: udp }
  - wait: 150s
  - { assert: &nobody-failed { not: { logged: { node: all, text: EventMemberFailed } } }, may_fail: true, measure: 2e-udp-in }
expect: pass
variants:
  udp-out:
    steps:
      - *boot
      - drop: { from: c1, protocol: udp }
      - wait: 150s
      - { assert: *nobody-failed, may_fail: true, measure: 2e-udp-out }
  one-client:
    steps:
      - *boot
      - drop: { from: all, to: c1, protocol: udp }
      - drop: { from: all, to: c1, protocol: tcp, port: 8301 }
      - parallel:
          - - measure: 2f-one-client
              may_fail: true
              timeout: 150s
              repeat:
                times: 3
                steps:
                  - until: { member: { node: c1, status: failed, seen_by: s1 } }
                  - until: { member: { node: c1, status: alive, seen_by: s1 } }
          - - wait: 150s
    expect: { violates: [no_flapping], share: 90%..100%, holds: [leader_available] }
  all-clients:
    steps:
      - *boot
      - drop: { from: all, to: clients, protocol: udp }
      - drop: { from: all, to: clients, protocol: tcp, port: 8301 }
      - parallel:
          - - measure: 2f-all-clients
              may_fail: true
              timeout: 150s
              repeat:
                times: 3
                steps:
                  - until: { member: { node: c1, status: failed, seen_by: s1 } }
                  - until: { member: { node: c1, status: alive, seen_by: s1 } }
          - - wait: 150s
    expect: { violates: [no_flapping], share: 90%..100%, holds: [leader_available] }
