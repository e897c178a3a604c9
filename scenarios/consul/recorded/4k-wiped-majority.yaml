name: Recorded 4k, both followers return wiped
description: >-
  They ask the survivor for its peers, and so do not bootstrap a second cluster. In the base they have new node IDs.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 30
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
        - put: { node: leader, key: before }
        - wait: 12s..12500ms
  - { kill: followers, as: pair }
  - wipe: { node: pair }
  - wait: 5s
  - for_each: { node: pair, as: next, steps: [{ start: next }, { wait: 30ms }] }
  - parallel:
      - - { until: &three-voters { all: [{ voters: 3 }, { voter: servers }] }, timeout: 60s, may_fail: true, measure: 4k_new_ids_to_last_promotion@5 }
      - - wait: 60s
  - measure: 4k-new-ids
    may_fail: true
    repeat:
      times: 1
      steps:
        - until: &survivor-leads
            all:
              - not: { leader: pair }
              - logged: { node: pair, text: Existing Raft peers reported by server }
              - one_leader_per_term
          timeout: 1ms
        - { until: *three-voters, timeout: 1ms }
        - get: { node: leader, key: before }
expect: pass
variants:
  same-ids:
    steps:
      - *boot
      - { kill: followers, as: pair }
      - wipe: { node: pair, keep: [id] }
      - wait: 5s
      - for_each: { node: pair, as: next, steps: [{ start: next }, { wait: 30ms }] }
      - wait: 60s
      - measure: 4k-same-ids
        may_fail: true
        repeat:
          times: 1
          steps:
            - until: *survivor-leads
              timeout: 1ms
            - { until: *three-voters, timeout: 1ms }
            - get: { node: leader, key: before }
