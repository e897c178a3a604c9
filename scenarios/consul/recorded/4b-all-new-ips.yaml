name: Recorded 4b, all servers return on new addresses
description: >-
  They keep their disks and join each other. Leaders replace the stale Raft entries one by one. The base starts them
  again at once.
consul:
  version: 1.7.3
  servers: 3
  clients: 5
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 100   # stranded clients are rare
steps:
  - &boot
    name: boot as recorded
    repeat:
      times: 1
      steps:
        - &start-servers { for_each: { node: servers, as: next, steps: [{ start: next }, { wait: 30ms }] } }
        - until: leader
        - wait: 0s..250ms   # the recording polled
        - for_each: { node: [c1, c2], as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: [c1, c2] }
        - put: { node: leader, key: before }
        - wait: 12s..12500ms
  - kill: servers
  - &move
    name: move the servers. c3 to c5 never run, so the old addresses refuse connections
    parallel: [[{ swap_ips: [s1, c3] }], [{ swap_ips: [s2, c4] }], [{ swap_ips: [s3, c5] }]]
  - set_config: { node: servers, config: { retry_join: [s1, s2, s3] } }
  - parallel:
      - - *start-servers
      - - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 240s, may_fail: true, measure: 4b_at_once_to_last_promotion@5 }
      - - { until: &one-voter { expr: 'nodes.values().some(|n| n.raft.peers.filter(|p| p.voter).len() == 1)' }, timeout: 240s, may_fail: true, measure: 4b-at-once-single-voter }
      - - wait: 240s
  - { assert: &stranded { expr: 'c1.servers.is_empty() && c2.servers.is_empty()' }, may_fail: true, measure: 4b-clients-stranded }
  - measure: 4b-at-once
    may_fail: true
    repeat: &healed
      times: 1
      steps: [{ until: *three-voters, timeout: 1ms }, { put: servers }, { get: { node: leader, key: before } }]
expect: { holds: [acked_writes_survive, one_leader_per_term] }
variants:
  after-60s:
    steps:
      - *boot
      - kill: servers
      - *move
      - set_config: { node: servers, config: { retry_join: [s1, s2, s3] } }
      - wait: 60s
      - parallel:
          - - *start-servers
          - - { until: *three-voters, timeout: 180s, may_fail: true, measure: 4b_after_60s_to_last_promotion@5 }
          - - { until: *one-voter, timeout: 180s, may_fail: true, measure: 4b-after-60s-single-voter }
          - - wait: 180s
      - { assert: *stranded, may_fail: true, measure: 4b-clients-stranded }
      - { measure: 4b-after-60s, may_fail: true, repeat: *healed }
  random-phase:
    seeds: 30
    steps:
      - *boot
      - wait: 0s..60s
      - kill: servers
      - *move
      - set_config: { node: servers, config: { retry_join: [s1, s2, s3] } }
      - parallel:
          - - *start-servers
          - - { until: *one-voter, timeout: 240s, may_fail: true, measure: 4b-at-once-single-voter-random-phase }
          - - wait: 240s
      - { assert: *stranded, may_fail: true, measure: 4b-clients-stranded-random-phase }
      - { measure: 4b-at-once-random-phase, may_fail: true, repeat: *healed }
