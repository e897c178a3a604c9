name: A server that autopilot removed returns with a high term, and unseats leader after leader
source: hashicorp/raft#524
description: >-
  The leader adds it back as a non-voter, meets its term and steps down. The others refuse its votes without adopting
  that term, so it stays ahead. The fix is hashicorp/raft#526.
assumes: ["The release is 1.3.5, which was current at the time. The server is cut off for three minutes."]
nomad: { version: 1.3.5, servers: 3 }
seeds: 10
aftermath: false
invariants:
  leadership_steady: { holds: { leader_changes: { at_most: 4 } } }
steps:
  - { get: { node: follower }, as: it }   # only to name a follower
  - partition: [it]
  - wait: 3m
  - assert: { not: { peer: it } }
  - heal: all
  - wait: 5m
expect: { violates: [leadership_steady], share: 50%..100%, holds: [assert] }
variants:
  fixed:
    nomad: { version: 1.3.7 }
    expect: &steady { holds: [leadership_steady, leader_available] }
  fix-alone:
    nomad: { behaviour: { non_voter_raises_term: true } }
    expect: *steady
  pre-vote:
    nomad: { version: 1.9.7 }
    expect: *steady
