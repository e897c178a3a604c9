name: Recorded N12, a new server of one cluster takes a dead address of another
description: >-
  The clusters have one region and no gossip key. The base is N12a. N12b has a `min_quorum` of 3.
nomad:
  version: 1.11.3
  clusters:
    a: { servers: 3 }
    b: { servers: 4, config: { server: { bootstrap_expect: 3 } } }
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
  quorum_kept: off
  one_leader_per_term: off
  acked_writes_survive: off
steps:
  - &reuse
    name: boot both clusters, and give a dead address of A to a new server of B
    repeat:
      times: 1
      steps:
        - start: [a.servers, b.s1, b.s2, b.s3]
        - until: { all: [{ voters: 3 }, { request_ok: [a.servers, b.s1, b.s2, b.s3] }] }
        - put: { node: a.s1, key: of-a }
        - put: { node: b.s1, key: first-of-b }
        - wait: 0s..6s
        - { kill: a.follower, as: dead }
        - wait: 2s
        - change_ip: dead   # only to free the address
        - change_ip: { node: b.s4, to: dead }
        - start: b.s4
  - parallel:
      - &writes
        # Each write of B has a key of its own, to look for later.
        - parallel:
            - &tick [{ wait: 2s }]
            - - &in-a
                repeat: { times: 2, steps: [{ put: { node: a.leader, key: of-a }, may_fail: true }] }
              - { put: { node: b.s1, key: b1 }, may_fail: true }
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b2 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b3 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b4 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b5 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b6 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b7 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b8 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b9 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b10 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b11 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b12 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b13 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b14 }, may_fail: true }]]
        - parallel: [*tick, [*in-a, { put: { node: b.s1, key: b15 }, may_fail: true }]]
      - - may_fail: true
          repeat:
            times: 1
            steps:
              - { until: &merged { expr: 'nodes.values().some(|n| n.running && n.members.len() > 4)' }, timeout: 70s, measure: N12a-merge }
              - wait: 30s
  - { assert: { expr: 'nodes.values().filter(|n| n.running && n.raft.state == "leader").len() == 1' }, may_fail: true, measure: N12a-one-leader }
  - { assert: { expr: 'nodes.values().filter(|n| n.running && n.raft.state == "leader").len() == 2' }, may_fail: true, measure: N12a-two-leaders }
  - assert: &mixed   # A has the first three IDs
      expr: >-
        nodes.values().some(|n| n.running
        && n.raft.peers.some(|p| p.id <= "00000000-0000-0000-0000-000000000003")
        && n.raft.peers.some(|p| p.id > "00000000-0000-0000-0000-000000000003"))
    may_fail: true
    measure: N12a-mixed
  - { assert: { expr: 'nodes.values().filter(|n| n.running).len() < 6' }, may_fail: true, measure: N12a-crash }
  # Not recorded. No step makes a stale read, so b.s1 and b.s4 each restart alone to show what their disks hold.
  - &read-out
    repeat:
      times: 1
      steps:
        - kill: all
        - partition: [b.s1, b.s4]
        - recover_peers: b.s1
        - recover_peers: b.s4
        - start: [b.s1, b.s4]
        - wait: 5s
  - { get: { node: b.s4, key: of-a }, may_fail: true, measure: N12a-holds-writes-of-a }
  - may_fail: true
    measure: N12a-lacks-writes-of-b
    repeat:
      times: 1
      steps:
        - &all-on-s1
          repeat:
            times: 1
            steps:
              - get: { node: b.s1, key: b1 }
              - get: { node: b.s1, key: b2 }
              - get: { node: b.s1, key: b3 }
              - get: { node: b.s1, key: b4 }
              - get: { node: b.s1, key: b5 }
              - get: { node: b.s1, key: b6 }
              - get: { node: b.s1, key: b7 }
              - get: { node: b.s1, key: b8 }
              - get: { node: b.s1, key: b9 }
              - get: { node: b.s1, key: b10 }
              - get: { node: b.s1, key: b11 }
              - get: { node: b.s1, key: b12 }
              - get: { node: b.s1, key: b13 }
              - get: { node: b.s1, key: b14 }
              - get: { node: b.s1, key: b15 }
        - &all-on-s4
          may_fail: true   # it goes on running only if a key is missing
          repeat:
            times: 1
            steps:
              - get: { node: b.s4, key: b1 }
              - get: { node: b.s4, key: b2 }
              - get: { node: b.s4, key: b3 }
              - get: { node: b.s4, key: b4 }
              - get: { node: b.s4, key: b5 }
              - get: { node: b.s4, key: b6 }
              - get: { node: b.s4, key: b7 }
              - get: { node: b.s4, key: b8 }
              - get: { node: b.s4, key: b9 }
              - get: { node: b.s4, key: b10 }
              - get: { node: b.s4, key: b11 }
              - get: { node: b.s4, key: b12 }
              - get: { node: b.s4, key: b13 }
              - get: { node: b.s4, key: b14 }
              - get: { node: b.s4, key: b15 }
              - kill: b.s4
        - { until: { running: b.s4 }, timeout: 1ms }
expect: { violates: [logs_agree] }
variants:
  N12b:
    nomad: { config: { autopilot: { min_quorum: 3 } } }
    steps:
      - *reuse
      - parallel:
          - *writes
          - - may_fail: true
              repeat:
                times: 1
                steps:
                  - { until: *merged, timeout: 120s, measure: N12b-merge }
                  - wait: 30s
      - { assert: { expr: 'nodes.values().filter(|n| n.running && n.raft.state == "leader").len() == 1' }, may_fail: true, measure: N12b-one-leader }
      - assert: *mixed
        may_fail: true
        measure: N12b-mixed
      - { assert: { expr: 'nodes.values().filter(|n| n.running).len() < 6' }, may_fail: true, measure: N12b-crash }
      - *read-out
      - { get: { node: b.s4, key: of-a }, may_fail: true, measure: N12b-holds-writes-of-a }
      - may_fail: true
        measure: N12b-lacks-writes-of-b
        repeat:
          times: 1
          steps:
            - *all-on-s1
            - *all-on-s4
            - { until: { running: b.s4 }, timeout: 1ms }
    expect: { violates: [clusters_isolated] }
