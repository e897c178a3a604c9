name: Plainly safe procedures
description: Each passes under the default invariants. The file itself has no steps.
nomad: { version: 1.11.3, servers: 3 }
seeds: 20
variants:
  rolling-restart:
    steps:
      - for_each:
          node: servers
          as: it
          steps:
            - restart: it
            - until: { all: [{ voters: 3 }, autopilot_healthy] }
              for: 10s
  grow-and-shrink:
    steps:
      - add: { servers: 2 }
        as: extra
      - until: { all: [{ voters: 5 }, autopilot_healthy] }
      - for_each:
          node: extra
          as: it
          steps:
            - leave: it
            - until: { not: { peer: it } }
      - assert: { voters: 3 }
  retire-the-leader:
    nomad: { servers: 4 }
    steps:
      - leave: leader
      - until: { voters: 3 }
  healed-partition:
    # Without this, autopilot takes the cut-off server out of Raft.
    nomad: { config: { autopilot: { min_quorum: 3 } } }
    steps:
      - partition: [leader]
      - wait: 10s..2m
      - heal: all
  move-the-leadership:
    steps:
      - repeat: { times: 3, steps: [{ make_leader: follower }, { wait: 5s..30s }, { put: { node: servers } }] }
  rotate-the-gossip-key:
    nomad: { config: { server: { encrypt: old-key } } }
    steps:
      - keyring: { install: new-key }
      - keyring: { use: new-key }
      - keyring: { remove: old-key }
      - restart: follower
  save-and-restore:
    steps:
      - put: { node: s1, key: kept }
      - save_snapshot: { node: s1 }
      - restore_snapshot: { node: s1 }
      - get: { node: s2, key: kept }
