name: Recorded 1a and 1i, a killed server returns at once under a new name
description: >-
  Autopilot does not clean up. On the old address, the failure of the old name takes the new one out of both lookup
  maps. On a new address it does no harm, but the promotion can take very long. The recording counted only runs that
  got the server elected.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3], autopilot: { cleanup_dead_servers: false } }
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
        - for_each: { node: [c1, c2], as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: [c1, c2] }
        - wait: 12s..12500ms
  - { kill: follower, as: it }
  - rename: { node: it, to: renamed }
  - start: it
  - wait: 27s   # 20 s, and a probe that took 7 s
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
    measure: 1a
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
  - wait: 20s
  - kill: it
  - start: it
  - wait: 20s
  - { assert: { all: [{ request_ok: servers }, { logged: { node: servers, text: "EventMemberUpdate: renamed" } }] }, may_fail: true, measure: 1-restart-renamed }
expect: { violates: [leader_in_lookup], share: 90%..100%, holds: [one_leader_per_term] }
variants:
  new-ip:
    consul: { clients: 3 }
    steps:
      - *boot
      - { kill: follower, as: it }
      - swap_ips: [it, c3]   # c3 never runs, so the old address refuses connections
      - rename: { node: it, to: renamed }
      - start: it
      - wait: 30s
      - *elect
      - { assert: { all: [{ leader: it }, { request_ok: servers }] }, may_fail: true, measure: 1i }
    expect: { violates: [lookup_matches_members], share: 90%..100%, holds: [leader_in_lookup] }
