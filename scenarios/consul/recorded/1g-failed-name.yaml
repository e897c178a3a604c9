name: Recorded 1g and 1h, the old name stays failed
description: >-
  Autopilot does not clean up. The rename is harmless until the old name is forced to leave or is reaped.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3], autopilot: { cleanup_dead_servers: false } }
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
  - wait: 35s
  - rename: { node: it, to: renamed }
  - start: it
  - wait: 35s
  - &elect
    name: make the renamed server lead for 6 s
    repeat:
      times: 3   # it can be evicted on the way
      steps: [{ until: { voter: it }, timeout: 3h }, { make_leader: it, may_fail: true }, { wait: 2s }]
  - { assert: { all: [{ leader: it }, { request_ok: servers }] }, may_fail: true, measure: 1g-before }
  - name: force-leave the old name
    parallel:   # one branch applies: the old name was the handle
      - - may_fail: true
          repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s1"' }, timeout: 1ms }, { force_leave: { name: s1 } }] }
      - - may_fail: true
          repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s2"' }, timeout: 1ms }, { force_leave: { name: s2 } }] }
      - - may_fail: true
          repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s3"' }, timeout: 1ms }, { force_leave: { name: s3 } }] }
  - wait: 10s
  - assert: &error
      all:
        - leader: it
        - not: { request_ok: followers }
        - expr: 'nodes.values().filter(|n| n.raft.state == "follower" && n.raft.leader == it.ip && n.lookup.all(|e| e.ip != it.ip)).len() == 2'
    may_fail: true
    measure: 1g-after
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
  reaped:
    consul: { config: { reconnect_timeout: 120s } }
    steps:
      - *boot
      - { kill: follower, as: it }
      - wait: 35s
      - rename: { node: it, to: renamed }
      - start: it
      - wait: 35s
      - *elect
      - until: { expr: '[s1, s2, s3].all(|n| n.members.all(|m| m.status != "failed"))' }
      - wait: 10s
      - { assert: *error, may_fail: true, measure: 1h }
      - wait: 70s
      - { assert: *error, may_fail: true, measure: 1-persists }
      - *cure
