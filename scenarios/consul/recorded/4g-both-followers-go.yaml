name: Recorded 4g, both followers go
description: >-
  Followers that leave shrink the quorum, and killed ones do not. In the base they leave.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 20
invariants: { quorum_kept: off }   # the outage is deliberate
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
  - { leave: follower, as: first }
  - wait: 10s
  - { leave: follower, as: second }
  - wait: 10s
  - measure: 4g-leave
    may_fail: true
    repeat:
      times: 1
      steps:
        - { until: { voters: 1 }, timeout: 1ms }
        - put: leader
  - start: [first, second]
  - until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }
expect: pass
variants:
  kill:
    steps:
      - *boot
      - { kill: followers, as: pair }
      - measure: 4g-kill
        may_fail: true
        repeat:
          times: 1
          steps:
            - &leaderless { until: { expr: 'nodes.values().all(|n| n.raft.state != "leader")' }, for: 25s, timeout: 5s }
            - start: pair
            - { until: { request_ok: servers }, timeout: 30s }
      - until: *three-voters
  kill-gap:
    steps:
      - *boot
      - { kill: follower, as: first }
      - wait: 40s
      - measure: 4g-kill-gap
        may_fail: true
        repeat:
          times: 1
          steps:
            - { until: { voters: 2 }, timeout: 1ms }
            - { kill: follower, as: second }
            - *leaderless
            - start: [first, second]
            - { until: { request_ok: servers }, timeout: 30s }
      - until: *three-voters
