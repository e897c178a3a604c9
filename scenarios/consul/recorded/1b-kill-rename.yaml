name: Recorded 1b, a killed server returns at once under a new name
description: >-
  With default settings, both followers lose the renamed server from their lookup maps. The base keeps the disk and
  the node ID.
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
        - wait: 12s..12500ms
  - { kill: follower, as: it }
  - rename: { node: it, to: renamed }
  - start: it
  - parallel:
      - &eviction
        - until: { peer: it }
        - { until: { all: [leader, { not: { peer: it } }] }, timeout: 2m, may_fail: true, measure: 1-same-id-evicted }
      - - wait: 35s
        - &elect
          name: make the renamed server lead for 6 s
          repeat:
            times: 3   # it can be evicted on the way
            steps: [{ until: { voter: it }, timeout: 3h }, { make_leader: it, may_fail: true }, { wait: 2s }]
        - assert: &error
            all:
              - leader: it
              - not: { request_ok: followers }
              - expr: 'nodes.values().filter(|n| n.raft.state == "follower" && n.raft.leader == it.ip && n.lookup.all(|e| e.ip != it.ip)).len() == 2'
          may_fail: true
          measure: 1b-kept-same
  - wait: 70s
  - { assert: *error, may_fail: true, measure: 1-persists }
  - &cure
    name: restart one follower
    repeat:
      times: 1
      steps:
        - { kill: follower, as: cured }
        - start: cured
        - wait: 15s
        - assert:
            all:
              - request_ok: cured
              - not: { request_ok: followers }
              - expr: 'nodes.values().filter(|n| n.raft.state == "follower" && n.raft.leader == it.ip && n.lookup.all(|e| e.ip != it.ip)).len() == 1'
          may_fail: true
          measure: 1-restart-follower
expect: { violates: [leader_in_lookup], share: 90%..100%, holds: [one_leader_per_term] }
variants:
  wiped-same:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wipe: { node: it, keep: [id] }
      - rename: { node: it, to: renamed }
      - start: it
      - parallel:
          - *eviction
          - - wait: 35s
            - *elect
            - { assert: *error, may_fail: true, measure: 1b-wiped-same }
      - wait: 70s
      - { assert: *error, may_fail: true, measure: 1-persists }
      - *cure
  wiped-new:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wipe: it
      - rename: { node: it, to: renamed }
      - start: it
      - wait: 35s
      - *elect
      - { assert: *error, may_fail: true, measure: 1b-wiped-new }
      - wait: 70s
      - { assert: *error, may_fail: true, measure: 1-persists }
      - *cure
