name: Recorded 2a to 2d, all three servers are recreated
description: >-
  The clients know the servers by a DNS name, which they resolve only when they start. They find the new servers if
  those have the old addresses or join a client. The base has new names and addresses.
consul:
  version: 1.7.3
  servers: 3
  clients: 3
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
  client_config: { retry_join: [servers.test] }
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
        - &start-servers { for_each: { node: servers, as: next, steps: [{ start: next }, { wait: 30ms }] } }
        - until: leader
        - wait: 0s..250ms   # the recording polled
        - for_each: { node: clients, as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: clients }
        - wait: 12s..12500ms
  - kill: servers
  - wipe: servers
  - &new-names { parallel: [[{ rename: { node: s1, to: n1 } }], [{ rename: { node: s2, to: n2 } }], [{ rename: { node: s3, to: n3 } }]] }
  - change_ip: servers   # the old addresses answer nothing
  - set_config: { node: servers, config: { retry_join: [s1, s2, s3] } }
  - wait: 5s
  - parallel:
      - - *start-servers
      - - &calm150s
          until:
            all:
              - no_flapping
              - not: { logged: { node: clients, text: "EventMemberFailed: c" } }
              - not: { logged: { node: clients, text: "EventMemberFailed: n" } }
          for: 150s
          timeout: 1ms
          may_fail: true
          measure: 2-no-flap
  - { assert: { expr: '[c1, c2, c3].all(|c| c.servers.is_empty())' }, may_fail: true, measure: 2a }
  - kill: c1
  - start: c1
  - wait: 40s
  - { assert: &back { all: [{ registered: clients }, { member: { node: servers, status: alive, seen_by: clients } }] }, may_fail: true, measure: 2a-restart-one-client }
expect: { violates: [requests_succeed], share: 90%..100%, holds: [no_flapping] }
variants:
  same-names:
    steps:
      - *boot
      - kill: servers
      - wipe: servers
      - wait: 5s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2b_start_to_all_services_synced@6 }
          - - *calm150s
      - { assert: *back, may_fail: true, measure: 2b }
    expect: { holds: [no_flapping, members_converge] }
  same-names-late:
    steps:
      - *boot
      - kill: servers
      - wipe: servers
      - wait: 60s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2b_late_start_to_all_services_synced@6 }
          - - *calm150s
      - { assert: *back, may_fail: true, measure: 2b-late }
    expect: { violates: [leader_available], share: 90%..100%, holds: [no_flapping, members_converge] }
  new-names:
    steps:
      - *boot
      - kill: servers
      - wipe: servers
      - *new-names
      - wait: 5s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2c_start_to_all_services_synced@6 }
          - - *calm150s
      - { assert: *back, may_fail: true, measure: 2c }
    expect: { holds: [no_flapping, members_converge] }
  new-names-late:
    steps:
      - *boot
      - kill: servers
      - wipe: servers
      - *new-names
      - wait: 60s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2c_late_start_to_all_services_synced@6 }
          - - *calm150s
      - { assert: *back, may_fail: true, measure: 2c-late }
    expect: { violates: [leader_available], share: 90%..100%, holds: [no_flapping, members_converge] }
  join-a-client:
    steps:
      - *boot
      - kill: servers
      - wipe: servers
      - *new-names
      - change_ip: servers   # the old addresses answer nothing
      - set_config: { node: servers, config: { retry_join: [s1, s2, s3, c1] } }
      - wait: 5s
      - parallel:
          - - *start-servers
          - - { until: leader, timeout: 220s, may_fail: true, measure: 2d_start_to_leader@6 }
            - { assert: leader, may_fail: true, measure: 2d-leader }
          - - until:
                all:
                  - logged: { node: servers, text: "retry_interval=32s" }
                  - expr: 'nodes.values().some(|n| n.raft.peers.some(|p| p.voter && p.ip != s1.ip && p.ip != s2.ip && p.ip != s3.ip))'
                  - leader_changes: { at_most: 1 }   # that of the old servers
              timeout: 220s
              may_fail: true
              measure: 2d-stall
          - - *calm150s
    expect: { violates: [leader_available], holds: [no_flapping] }
  join-a-client-late:
    steps:
      - *boot
      - kill: servers
      - wipe: servers
      - *new-names
      - change_ip: servers   # the old addresses answer nothing
      - set_config: { node: servers, config: { retry_join: [s1, s2, s3, c1] } }
      - wait: 60s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2d_late_start_to_all_services_synced@6 }
          - - *calm150s
      - { assert: *back, may_fail: true, measure: 2d-late }
    expect: { violates: [leader_available], share: 90%..100%, holds: [no_flapping, members_converge] }
  new-names-random-phase:
    steps:
      - *boot
      - wait: 0s..60s
      - kill: servers
      - wipe: servers
      - *new-names
      - wait: 5s
      - parallel:
          - - *start-servers
          - - { until: { registered: clients }, timeout: 150s, may_fail: true, measure: 2c_start_to_all_services_synced-random-phase }
          - - wait: 150s
      - { assert: *back, may_fail: true, measure: 2c-random-phase }
    expect: { holds: [no_flapping, members_converge] }
