name: A server without pre-vote blocks the only candidate that could win
description: A server before 1.21 closes the connection on a pre-vote, and the candidate counts that as a refusal.
consul: { version: 1.20.2, servers: 3 }
seeds: 20
aftermath: false
steps:
  - upgrade: { node: s1, to: 1.21.5 }
  - restart: s1
  - until: settled
  - make_leader: s3
  - wait: 30s
  # s2 misses a write, so it cannot win. s1 needs its pre-vote.
  - drop: { from: s3, to: s2, port: 8300 }
  - put: s3
  - kill: s3
  - wait: 2m
expect: { violates: [leader_available], share: 90%..100% }
variants:
  control-no-pre-vote:
    consul: { behaviour: { pre_vote: false } }
    expect: { holds: [leader_available] }
