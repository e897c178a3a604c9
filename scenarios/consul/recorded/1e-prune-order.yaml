name: Recorded 1e and 1f, the old name is pruned after or before the rename
description: >-
  Pruning after the rename breaks both lookup maps. Pruning first is safe.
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
  - { leave: follower, as: it }
  - wait: 3s
  - rename: { node: it, to: renamed }
  - start: it
  - wait: 20s
  - name: force-leave -prune the old name
    parallel:   # one branch applies: the old name was the handle
      - - may_fail: true
          repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s1"' }, timeout: 1ms }, { force_leave: { name: s1, prune: true } }] }
      - - may_fail: true
          repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s2"' }, timeout: 1ms }, { force_leave: { name: s2, prune: true } }] }
      - - may_fail: true
          repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s3"' }, timeout: 1ms }, { force_leave: { name: s3, prune: true } }] }
  - &elect
    name: make the renamed server lead for 6 s
    repeat:
      times: 3   # it can be evicted on the way
      steps: [{ until: { voter: it }, timeout: 3h }, { make_leader: it, may_fail: true }, { wait: 2s }]
  - assert:
      all:
        - leader: it
        - not: { request_ok: followers }
        - expr: 'nodes.values().filter(|n| n.raft.state == "follower" && n.raft.leader == it.ip && n.lookup.all(|e| e.ip != it.ip)).len() == 2'
    may_fail: true
    measure: 1e
  - wait: 14s
  - name: restart one follower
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
  prune-first:
    steps:
      - *boot
      - { leave: follower, as: it }
      - wait: 3s
      - force_leave: { node: it, prune: true }
      - wait: 10s
      - rename: { node: it, to: renamed }
      - start: it
      - *elect
      - { assert: { all: [{ leader: it }, { request_ok: servers }] }, may_fail: true, measure: 1f }
    expect: pass
