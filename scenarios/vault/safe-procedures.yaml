name: Plainly safe procedures
description: Each passes under the default invariants. The file itself has no steps.
vault: { version: 2.0.1, servers: 3 }
seeds: 10
variants:
  rolling-restart:
    steps:
      - for_each:
          node: servers
          as: it
          steps:
            - restart: it
            - &whole
              until: { all: [{ failure_tolerance: 1 }, { request_ok: servers }, autopilot_healthy] }
              for: 15s
  rolling-unseal:
    vault: { seal: shamir }
    steps:
      - for_each: { node: servers, as: it, steps: [{ restart: it }, { wait: 0s..30s }, { unseal: it }, *whole] }
  step-down:
    steps:
      - repeat: { times: 3, steps: [{ step_down: follower }, *whole] }
  seal-and-unseal:
    vault: { seal: shamir }
    steps: [{ seal: leader, as: it }, { wait: 1s..1m }, { unseal: it }, *whole]
  crash-and-return:
    steps: [{ kill: leader, as: it }, { wait: 1s..2m }, { start: it }, *whole]
  grow-and-shrink:
    steps:
      - { add: { servers: 2 }, as: extra }
      - until: { all: [{ voters: 5 }, autopilot_healthy] }
      - for_each: { node: extra, as: it, steps: [{ stop: it }, { remove_peer: { node: it } }, { destroy: it }] }
      - until: { voters: 3 }
  autopilot-cleans-up:
    vault: { servers: 4 }
    steps:
      - set_autopilot: { config: { cleanup_dead_servers: true, min_quorum: 3, dead_server_last_contact_threshold: 1m } }
      - destroy: follower
      - until: { voters: 3 }
  move-by-name:
    vault: { config: { cluster_addr: "https://vault-0.vault-internal:8201" } }
    steps:
      - for_each: { node: servers, as: it, steps: [{ recreate: { node: it, keep: [name, id, disk] } }, *whole] }
  save-and-restore:
    steps:
      - put: { node: leader, key: kept }
      - save_snapshot: leader
      - restore_snapshot: leader
      - *whole
      - get: { node: servers, key: kept }
  healed-partition:
    steps: [{ partition: [leader] }, { wait: 10s..2m }, { heal: all }]
  healed-partition-1.15.6:
    vault: { version: 1.15.6 }
    steps: [{ partition: [follower] }, { wait: 10s..2m }, { heal: all }]
