name: From 1.9 a lone server mends its own Raft address
consul: { version: 1.21.0, servers: 1 }
seeds: 20
invariants: { quorum_kept: off }   # the only server restarts
steps:
  - recreate: { node: s1, keep: [name, id, disk], down: 5s }
expect: pass
variants:
  control-before:   # the leader of one or two servers passes over its own entry
    consul: { version: 1.8.19 }
    expect: { violates: [voters_match], share: 100%..100% }
