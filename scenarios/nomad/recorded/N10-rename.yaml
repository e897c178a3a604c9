name: Recorded N10, a follower returns under a new name
description: >-
  It is killed and keeps its disk in the base, N10a. It is wiped in N10b. In N10c it leaves, and is wiped.
nomad:
  version: 1.11.3
  servers: 3
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 5
invariants:
  leader_available: off
  requests_succeed: off
  members_converge: off
  voters_match: off
  lookup_matches_members: off
steps:
  - &boot
    name: boot as recorded
    repeat:
      times: 1
      steps:
        - start: servers
        - { until: &whole { all: [{ voters: 3 }, { voter: servers }, { request_ok: servers }] } }
        - put: { node: leader, key: first }
        - wait: 0s..6s
  - { kill: follower, as: it }
  - wait: 1s
  - rename: { node: it, to: renamed }
  - start: it
  - &old-name-fails
    until:
      expr: 'nodes.values().some(|n| n.raft.state == "leader" && n.members.some(|m| m.ip == it.ip && m.status != "alive"))'
  - wait: 12s
  - { assert: { peer: it }, may_fail: true, measure: N10a-peer-before-prune }
  - parallel:
      - - may_fail: true
          measure: N10a-prune-removes
          repeat: { times: 1, steps: [{ until: { peer: it }, timeout: 1ms }, { until: { not: { peer: it } }, timeout: 2s }] }
      - - &prune
          name: prune the old name through the leader
          parallel:   # one branch applies: the old name was the handle
            - - may_fail: true
                repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s1"' }, timeout: 1ms }, { force_leave: { name: s1, prune: true, via: leader } }] }
            - - may_fail: true
                repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s2"' }, timeout: 1ms }, { force_leave: { name: s2, prune: true, via: leader } }] }
            - - may_fail: true
                repeat: { times: 1, steps: [{ until: { expr: 'it.handle == "s3"' }, timeout: 1ms }, { force_leave: { name: s3, prune: true, via: leader } }] }
        - wait: 2s
  - { until: { voter: it }, timeout: 3m, may_fail: true, measure: N10a-voter-after-prune }
  - { put: { node: servers }, may_fail: true, measure: N10a-writes-before }
  - { make_leader: it, may_fail: true }
  - wait: 1s
  - { assert: { leader: it }, may_fail: true, measure: N10a-leads }
  - { put: { node: leader }, may_fail: true, measure: N10a-write-through-leader }
  - assert: &both-refuse
      all:
        - any: [{ leader: s1 }, { not: { request_ok: s1 } }]
        - any: [{ leader: s2 }, { not: { request_ok: s2 } }]
        - any: [{ leader: s3 }, { not: { request_ok: s3 } }]
    may_fail: true
    measure: N10a-both-refuse
  - for_each: { node: followers, as: each, steps: [{ put: { node: each }, may_fail: true }] }
  - { assert: { logged: { node: followers, text: No cluster leader } }, may_fail: true, measure: N10a-no-cluster-leader }
  - { assert: autopilot_healthy, may_fail: true, measure: N10a-healthy }
  - may_fail: true
    measure: N10a-restart-mends
    repeat:
      times: 1
      steps:
        - { stop: follower, as: cured }
        - start: cured
        - { until: { request_ok: cured }, timeout: 30s }
        - put: { node: cured }
expect: { violates: [leader_in_lookup], share: 80%..100%, holds: [one_leader_per_term] }
variants:
  N10b:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wipe: it
      - wait: 1s
      - rename: { node: it, to: renamed }
      - start: it
      - *old-name-fails
      - wait: 12s
      - { assert: { peer: it }, may_fail: true, measure: N10b-peer-before-prune }
      - parallel:
          - - may_fail: true
              measure: N10b-prune-removes
              repeat: { times: 1, steps: [{ until: { peer: it }, timeout: 1ms }, { until: { not: { peer: it } }, timeout: 2s }] }
          - - *prune
            - wait: 2s
      - { until: { voter: it }, timeout: 3m, may_fail: true, measure: N10b-voter-after-prune }
      - { put: { node: servers }, may_fail: true, measure: N10b-writes-before }
      - { make_leader: it, may_fail: true }
      - wait: 1s
      - { assert: { leader: it }, may_fail: true, measure: N10b-leads }
      - { put: { node: leader }, may_fail: true, measure: N10b-write-through-leader }
      - assert: *both-refuse
        may_fail: true
        measure: N10b-both-refuse
      - for_each: { node: followers, as: each, steps: [{ put: { node: each }, may_fail: true }] }
      - { assert: { logged: { node: followers, text: No cluster leader } }, may_fail: true, measure: N10b-no-cluster-leader }
      - { assert: autopilot_healthy, may_fail: true, measure: N10b-healthy }
      - may_fail: true
        measure: N10b-restart-mends
        repeat:
          times: 1
          steps:
            - { stop: follower, as: cured }
            - start: cured
            - { until: { request_ok: cured }, timeout: 30s }
            - put: { node: cured }
  N10c:
    steps:
      - *boot
      - { leave: follower, as: it }
      - wipe: it
      - wait: 1s
      - rename: { node: it, to: renamed }
      - start: it
      - parallel:
          - - wait: 130s
            - { assert: { peer: it }, may_fail: true, measure: N10c-peer-at-130s }
            - { assert: { peer: it }, may_fail: true, measure: N10c-peer-before-prune }
            - parallel:
                - - may_fail: true
                    measure: N10c-prune-removes
                    repeat: { times: 1, steps: [{ until: { peer: it }, timeout: 1ms }, { until: { not: { peer: it } }, timeout: 2s }] }
                - - *prune
                  - wait: 2s
            - { until: { voter: it }, timeout: 3m, may_fail: true, measure: N10c-voter-after-prune }
            - { put: { node: servers }, may_fail: true, measure: N10c-writes-before }
            - { make_leader: it, may_fail: true }
            - wait: 1s
            - { assert: { leader: it }, may_fail: true, measure: N10c-leads }
            - { put: { node: leader }, may_fail: true, measure: N10c-write-through-leader }
            - { put: { node: followers }, may_fail: true, measure: N10c-none-refuses }
            - { assert: { not: { logged: { node: followers, text: request failed } } }, may_fail: true, measure: N10c-no-error }
            - { assert: autopilot_healthy, may_fail: true, measure: N10c-healthy }
          - - repeat: { times: 1, steps: [{ until: { peer: it } }, { until: { all: [leader, { not: { peer: it } }] } }] }
              timeout: 130s
              may_fail: true
              measure: N10c-evicted
          - - may_fail: true
              measure: N10c-two-evictions
              repeat:
                times: 1
                steps:
                  - repeat: { times: 2, steps: [{ until: { peer: it } }, { until: { all: [leader, { not: { peer: it } }] } }] }
                    timeout: 130s
                  # The prune must come before a third.
                  - until: { any: [{ peer: it }, &pruned { expr: 'nodes.values().some(|n| n.raft.state == "leader" && n.members.len() == 3)' }] }
                  - until: { any: [{ not: { peer: it } }, *pruned] }
                  - { until: *pruned, timeout: 1ms }
    expect: { holds: [leader_in_lookup, one_leader_per_term] }
