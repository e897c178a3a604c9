name: Recorded V1b, V2b, V5 and V4b, faults with a transit seal
description: >-
  The base kills the active node. The variant isolates a follower and then restarts one. The part of V4b that kills the
  key server is left out, as the model has none.
vault:
  version: 2.0.1
  servers: 3
  seal: auto
  config: { storage: { raft: { node_id: fixed } } }   # each host has an ID of its own, which a wipe keeps
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 5
invariants: { leader_available: off, requests_succeed: off, voters_match: off }   # their windows would prolong the runs
expect: { holds: [acked_writes_survive, one_leader_per_term, logs_agree] }
steps:
  - &boot
    name: boot as recorded
    repeat:
      times: 1
      steps:
        - start: servers
        - init: s1
        - until: leader
        - put: { node: s1, key: before }
        - until: &whole { all: [{ voter: servers }, { expr: 'nodes.values().all(|n| n.active != "" && n.active == s1.active)' }] }
          timeout: 1m
          may_fail: true
          measure: V1b-three-voters
        - wait: 1s..4s
  - wait: 17s
  - kill: leader
  - { until: leader, timeout: 1m, may_fail: true, measure: V2b-new-leader }
variants:
  isolate:
    steps:
      - *boot
      - for_each:
          node: follower
          as: it
          steps:
            - partition: [it]
            - wait: 60s
            - { assert: { voter: it }, may_fail: true, measure: V5-still-voter }
            - heal: all
            - until: autopilot_healthy
            - { put: it, may_fail: true, measure: V5-write }
      # The boot takes two elections: one in init, and one after the unseal.
      - { assert: { leader_changes: { at_least: 3 } }, may_fail: true, measure: V5-deposed }
      - restart: { node: follower, down: 0s..300ms }
      - { until: *whole, timeout: 1m, may_fail: true, measure: V4b-unseals-itself }
