name: Three old servers of six are destroyed at once, and force-leave does not help
source: hashicorp/nomad#4232
description: Six voters need four. Only a leader can take a server out of Raft, so forcing the dead ones out of gossip mends nothing.
assumes:
  - The report is of 0.7.1, before autopilot. 1.3.0 is the first modelled release.
  - All six vote, and the three go within seconds of each other.
nomad: { version: 1.3.0, servers: 3 }
seeds: 10
aftermath: false
steps:
  - &grow
    repeat:
      times: 1
      steps:
        - add: { servers: 3 }
        - until: { voters: 6 }
        - make_leader: s4
        - wait: 10s
  - for_each: { node: [s1, s2, s3], as: old, steps: [{ destroy: old }, { wait: 0s..3s }] }
  - wait: 2m
  - for_each: { node: [s1, s2, s3], as: old, steps: [{ force_leave: old, may_fail: true }] }
  - wait: 2m
  - { put: { node: s4 }, must_fail: true }
  - assert: { logged: { node: s4, text: No cluster leader } }
expect: { violates: [quorum_kept, leader_available], share: 100%, holds: [assert] }
variants:
  newest: { nomad: { version: 2.0.5 } }
  leave-first:
    steps:
      - *grow
      - for_each: { node: [s1, s2, s3], as: old, steps: [{ leave: old }, { until: { not: { peer: old } } }, { destroy: old }] }
      - wait: 2m
      - assert: { voters: 3 }
    expect: pass
