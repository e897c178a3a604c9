name: Roll an upgrade
description: One server at a time, and the leader last. Go at most two minor releases at once. Clients follow the servers.
nomad: { version: 1.9.7, servers: 3 }
seeds: 10
steps:
  # 1. Install the new binary on every server. It runs from the next start.
  - upgrade: { node: servers, to: 1.11.3 }
  # 2. Run `nomad operator autopilot set-config -min-quorum=3`, so that a slow restart does not cost a server its vote.
  - &guard
    set_autopilot: { config: { min_quorum: 3 } }
  - &servers
    for_each:
      node: servers
      as: it
      order: leader_last
      steps:
        # 3. Go on only when `nomad operator raft list-peers` shows three voters and /v1/operator/autopilot/health has
        #    been healthy for 10 seconds. One healthy answer can date from before the last restart.
        - until: &healthy { all: [{ voters: 3 }, autopilot_healthy] }
          for: 10s
        # 4. Restart with SIGTERM, and with `leave_on_terminate` at its default, false.
        - restart: { node: it, down: 1s..30s }
        - until: *healthy
          for: 10s
          measure: back-in-service
expect: pass
variants:
  from-1.7.7:
    nomad: { version: 1.7.7 }
    steps: [{ upgrade: { node: servers, to: 1.9.7 } }, *guard, *servers]
  to-2.0.5:
    nomad: { version: 1.11.3 }
    steps: [{ upgrade: { node: servers, to: 2.0.5 } }, *guard, *servers]
