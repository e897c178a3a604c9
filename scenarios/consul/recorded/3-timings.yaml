name: Recorded 3, timings
description: >-
  Each measure is named after an experiment and its number of agents. As in the recording, a cluster gives several
  samples in turn. The base kills a client among five agents.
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
        - wait: 12s..12500ms
  - repeat:
      times: 6
      steps:
        - { kill: c1, as: it }
        - parallel:
            - - { until: { member: { node: it, status: failed, seen_by: any } }, measure: client_kill_failed_first@5 }
            - - { until: { member: { node: it, status: failed } }, measure: client_kill_failed_last@5 }
        - start: it
        - until: { member: { node: it, status: alive } }
        - wait: 6s..7s
expect: pass
variants:
  client-kill-10:
    consul: { clients: 7 }
    steps:
      - *boot
      - repeat:
          times: 6
          steps:
            - { kill: c1, as: it }
            - parallel:
                - - { until: { member: { node: it, status: failed, seen_by: any } }, measure: client_kill_failed_first@10 }
                - - { until: { member: { node: it, status: failed } }, measure: client_kill_failed_last@10 }
            - start: it
            - until: { member: { node: it, status: alive } }
            - wait: 6s..7s
  join-and-leave-5:
    consul: { clients: 1 }
    steps:
      - *boot
      - repeat:
          times: 4
          steps:
            - { add: { clients: 1, config: { retry_join: [10.0.0.1] } }, as: it }
            - parallel:
                - - { until: { member: { node: it, status: alive, seen_by: any } }, measure: client_join_first@5 }
                - - { until: { member: { node: it, status: alive } }, measure: client_join_last@5 }
            - wait: 5s..6s
            - parallel:
                - - { leave: it, measure: client_leave_process_exit@5 }
                - - { until: { member: { node: it, status: left, seen_by: any } }, measure: client_leave_first@5 }
                - - { until: { member: { node: it, status: left } }, measure: client_leave_last@5 }
            - wait: 2s..3s
  join-and-leave-10:
    consul: { clients: 6 }
    steps:
      - *boot
      - repeat:
          times: 4
          steps:
            - { add: { clients: 1, config: { retry_join: [10.0.0.1] } }, as: it }
            - parallel:
                - - { until: { member: { node: it, status: alive, seen_by: any } }, measure: client_join_first@10 }
                - - { until: { member: { node: it, status: alive } }, measure: client_join_last@10 }
            - wait: 5s..6s
            - parallel:
                - - { leave: it, measure: client_leave_process_exit@10 }
                - - { until: { member: { node: it, status: left, seen_by: any } }, measure: client_leave_first@10 }
                - - { until: { member: { node: it, status: left } }, measure: client_leave_last@10 }
            - wait: 2s..3s
  bootstrap:
    consul: { clients: 0 }
    seeds: 100
    steps:
      - start: s1
      - wait: 30ms
      - start: s2
      - wait: 30ms
      - start: s3
      - { until: { logged: { node: servers, text: entering leader state } }, measure: bootstrap_third_start_to_leader@3 }
  leader-kill:
    steps:
      - *boot
      - repeat:
          times: 5
          steps:
            - { kill: leader, as: it }
            - parallel:
                - - { until: { expr: 'nodes.values().some(|n| n.raft.state == "candidate")' }, measure: leader_kill_first_candidate_mult5@5 }
                - - { until: { expr: 'nodes.values().some(|n| n.raft.state == "leader")' }, measure: leader_kill_new_leader_mult5@5 }
            - start: it
            - until: { voter: servers }
            - wait: 12s..14s
  fourth-server:
    assumes: [The recording's random waits fell evenly over autopilot's 10 s period.]
    steps:
      - *boot
      - repeat:
          times: 5
          steps:
            - wait: 0s..10s
            - { add: { servers: 1 }, as: it }
            - { until: { voter: it }, measure: server_join_to_voter@6 }
            - wait: 0s..10s
            - kill: it
            - parallel:
                - - { until: &removed { all: [leader, { not: { peer: it } }] }, measure: dead_server_kill_to_raft_removal@6 }
                - - until: { member: { node: it, status: failed, seen_by: leader } }
                  - { until: *removed, measure: dead_server_failed_to_raft_removal@6 }
