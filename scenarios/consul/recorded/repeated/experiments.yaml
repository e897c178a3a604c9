name: Recorded experiments, as repeated with churnsim real
description: >-
  The experiments in which the model is furthest from the first recordings. They end at their last measure, and ask
  nothing that real agents cannot show. The base is 4a with a leave.
consul:
  version: 1.7.3
  servers: 3
  clients: 3
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 20
invariants:   # their probes and windows would disturb or prolong the runs
  { leader_in_lookup: off, lookup_matches_members: off, leader_available: off, requests_succeed: off,
    members_converge: off, voters_match: off, catalog_matches_agents: off,
    quorum_kept: off, one_leader_per_term: off, logs_agree: off, no_flapping: off }   # only the measures count
steps:
  - &boot
    repeat:
      times: 1
      steps:
        - &start-servers { for_each: { node: servers, as: next, steps: [{ start: next }, { wait: 30ms }] } }
        - until: leader
        - wait: 0s..250ms
        - for_each: { node: [c1, c2], as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: [c1, c2] }
        - wait: 12s..12500ms
  - { leave: follower, as: it }
  - swap_ips: [it, c3]   # c3 never runs, so the old address refuses connections
  - start: it
  - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 150s, may_fail: true, measure: 4a_leave_to_last_promotion@5 }
  - { assert: &deposed { all: [{ logged: { node: servers, text: peer has newer term } }, { leader_changes: { at_least: 2 } }] }, may_fail: true, measure: 4a-leave-deposes }
variants:
  2b:
    consul: { client_config: { retry_join: [servers.test] } }
    steps:
      - &boot-three
        repeat:
          times: 1
          steps:
            - *start-servers
            - until: leader
            - wait: 0s..250ms
            - for_each: { node: clients, as: next, steps: [{ start: next }, { wait: 30ms }] }
            - until: { registered: clients }
            - wait: 12s..12500ms
      - kill: servers
      - wipe: servers
      - wait: 5s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2b_start_to_all_services_synced@6 }
  2d:
    consul: { client_config: { retry_join: [servers.test] } }
    steps:
      - *boot-three
      - kill: servers
      - wipe: servers
      - parallel: [[{ rename: { node: s1, to: n1 } }], [{ rename: { node: s2, to: n2 } }], [{ rename: { node: s3, to: n3 } }]]
      - change_ip: servers
      - set_config: { node: servers, config: { retry_join: [s1, s2, s3, c1] } }
      - wait: 5s
      - parallel:
          - - *start-servers
          - - { until: leader, timeout: 220s, may_fail: true, measure: 2d_start_to_leader@6 }
  4a-kill-wait:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wait: 35s
      - swap_ips: [it, c3]
      - start: it
      - { until: *three-voters, timeout: 150s, may_fail: true, measure: 4a_kill_wait_to_last_promotion@5 }
      - { assert: *deposed, may_fail: true, measure: 4a-kill-wait-deposes }
  4c-leader:
    consul: { clients: 2 }
    steps:
      - *boot
      - { kill: [leader, follower], as: pair }
      - swap_ips: pair
      - for_each: { node: pair, as: next, steps: [{ start: next }, { wait: 30ms }] }
      - { until: *three-voters, timeout: 180s, may_fail: true, measure: 4c_leader_to_last_promotion@5 }
  4e-failed:
    consul: { clients: 2 }
    steps:
      - *boot
      - kill: c1
      - until: { member: { node: c1, status: failed } }
      - wait: 3s
      - add: { clients: 1, config: { node_name: c1 } }
      - { until: { member: { node: c3, status: alive, seen_by: servers } }, timeout: 80s, may_fail: true, measure: 4e_failed_restart_to_accepted@5 }
  4j:
    consul: { clients: 2 }
    steps:
      - *boot
      - { pause: leader, as: old }
      - wait: 30s
      - resume: old
      - { until: *three-voters, timeout: 90s, may_fail: true, measure: 4j_sigcont_to_last_promotion@5 }
  leader-kill:
    consul: { clients: 2 }
    steps:
      - *boot
      - repeat:
          times: 5
          steps:
            - { kill: leader, as: it }
            - { until: leader, measure: leader_kill_new_leader_mult5@5 }
            - start: it
            - until: { voter: servers }
            - wait: 12s..14s
  fourth-server:
    consul: { clients: 2 }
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
