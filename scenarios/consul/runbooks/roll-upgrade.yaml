name: Roll an upgrade
description: Servers go first, one at a time and the leader last. Then the clients.
consul: { version: 2.0.0, servers: 3, clients: 2 }
seeds: 10
steps:
  # 1. Install the new binary everywhere. It runs from the next start.
  - upgrade: { node: all, to: 2.0.1 }
  # 2. Run `consul operator autopilot set-config -min-quorum=3`, so that a slow restart does not cost a server its vote.
  - &guard
    set_autopilot: { config: { min_quorum: 3 } }
  - &servers
    for_each:
      node: servers
      as: it
      order: leader_last
      steps:
        # 3. Go on only when `consul operator raft list-peers` shows three voters and /v1/operator/autopilot/health has
        #    been healthy for 10 seconds. One healthy answer can date from before the last restart.
        - until: &healthy { all: [{ voters: 3 }, autopilot_healthy] }
          for: 10s
        # 4. Restart with SIGTERM, not `consul leave`.
        - restart: { node: it, down: 1s..30s }
        - until: *healthy
          for: 10s
          measure: back-in-service
  # 5. Restart the clients, and wait until each has its services in the catalog again.
  - &clients
    for_each:
      node: clients
      as: client
      steps:
        - restart: { node: client, down: 1s..30s }
        - until: { all: [{ registered: client }, { request_ok: client }] }
expect: pass
variants:
  from-1.7.3:
    consul: { version: 1.7.3 }
    steps: [{ upgrade: { node: all, to: 1.8.19 } }, *guard, *servers, *clients]
  from-1.18.2:
    consul: { version: 1.18.2 }
    steps: [{ upgrade: { node: all, to: 1.20.2 } }, *guard, *servers, *clients]
  restart-on-2.0.1:   # no later release is modelled
    consul: { version: 2.0.1 }
    steps: [*guard, *servers, *clients]
