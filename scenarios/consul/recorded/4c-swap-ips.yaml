name: Recorded 4c, two servers swap addresses
description: >-
  Both are killed and start again at once with their disks. In the base they are the followers.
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
  - { kill: followers, as: pair }
  - swap_ips: pair
  - for_each: { node: pair, as: next, steps: [{ start: next }, { wait: 30ms }] }
  - parallel:
      - - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 180s, may_fail: true, measure: 4c_followers_to_last_promotion@5 }
      - - { until: &one-voter { expr: 'nodes.values().some(|n| n.raft.peers.filter(|p| p.voter).len() == 1)' }, timeout: 180s, may_fail: true, measure: 4c-followers-single-voter }
      - - wait: 180s
  - measure: 4c-followers
    may_fail: true
    repeat: &healed
      times: 1
      steps: [{ until: *three-voters, timeout: 1ms }, { put: servers }, { get: { node: leader, key: before } }]
expect: { violates: [lookup_matches_members], share: 90%..100%, holds: [acked_writes_survive] }
variants:
  leader:
    steps:
      - *boot
      - { kill: [leader, follower], as: pair }
      - swap_ips: pair
      - for_each: { node: pair, as: next, steps: [{ start: next }, { wait: 30ms }] }
      - parallel:
          - - { until: *three-voters, timeout: 180s, may_fail: true, measure: 4c_leader_to_last_promotion@5 }
          - - { until: *one-voter, timeout: 180s, may_fail: true, measure: 4c-leader-single-voter }
          - - wait: 180s
      - { measure: 4c-leader, may_fail: true, repeat: *healed }
    expect: { violates: [lookup_matches_members, one_leader_per_term], holds: [acked_writes_survive] }
