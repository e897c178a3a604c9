name: A leader that is pruned while frozen waits for the next reconcile to vote again
description: >-
  Its return to gossip does not make it a peer. The new leader's periodic reconcile does, and autopilot then promotes it.
  Real 1.7.3 voted again after 40 to 51 s in 12 of 14 runs, after 21 s in one, and never in one.
consul: { version: 1.7.3, servers: 3, clients: 1 }
begin: stopped
aftermath: false
seeds: 40
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - wait: 15s..25s
  - make_leader: s1
  - pause: s1
  - until: { leader: [s2, s3] }
  - force_leave: { node: s1, via: s2, prune: true }
  - wait: 20s
  - resume: s1
  - wait: 30s
  - assert: { voter: s1 }
expect: { violates: [assert], share: 60%..100% }
