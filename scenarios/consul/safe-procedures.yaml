name: Plainly safe procedures
description: Each passes under the default invariants. The file itself has no steps.
consul: { version: 2.0.1, servers: 3, clients: 2 }
variants:
  rolling-restart:
    steps:
      - for_each:
          node: servers
          as: it
          steps:
            - restart: it
            - until: { all: [{ voters: 3 }, autopilot_healthy] }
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
    consul: { servers: 4 }
    steps:
      - leave: leader
      - until: { voters: 3 }
  healed-partition:
    # Without this, autopilot forces the cut-off server out, and on old releases it can stay out: see stuck-leaving.yaml.
    consul: { config: { autopilot: { min_quorum: 3 } } }
    steps:
      - partition: [leader]
      - wait: 10s..2m
      - heal: all
