name: A renamed follower is removed from Raft and added again, over and over
source: hashicorp/consul#6381
assumes:
  - The release is 1.5.3, which was current at the time of the report.
  - The thread names no cause. Here the old name's tombstone and the new name share one node ID, and the leader acts on both.
consul: { version: 1.5.3, servers: 5 }
seeds: 10
aftermath: false   # the loop lasts as long as the tombstone, 24 hours
steps:
  - stop: follower
    as: it
  - rename: { node: it, to: renamed }
  - wait: 5s..30s
  - start: it
  - wait: 15m
expect: { violates: [no_flapping], share: 90%..100%, holds: [leader_available] }
variants:
  same-name:
    steps:
      - restart: { node: follower, down: 5s..30s }
      - wait: 15m
    expect: { holds: [no_flapping, leader_available] }
  newest:
    consul: { version: 2.0.1 }
    expect: { violates: [no_flapping], share: 90%..100%, holds: [leader_available] }
  new-id-and-address:   # from 1.6.2, ../runbooks/rename-server.yaml can keep the address
    aftermath: true
    steps:
      - leave: follower
        as: it
      - until: { voters: 4 }
      - recreate: { node: it, keep: [] }
      - until: { voters: 5 }
    expect: pass
