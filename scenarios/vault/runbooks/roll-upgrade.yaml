name: Roll an upgrade
description: The standbys go first, one at a time, and the active node last.
vault: { version: 1.21.4, servers: 3 }
seeds: 10
steps:
  # 1. Run `vault operator raft snapshot save FILE` on the active node. There is no way back without it.
  - save_snapshot: leader
  # 2. Install the new binary everywhere. It runs from the next start. From 1.20 the config must set disable_mlock.
  - upgrade: { node: servers, to: 2.0.1 }
  - for_each:
      node: servers
      as: it
      order: leader_last
      steps:
        # 3. Go on only when `vault operator raft list-peers` shows three voters, `vault status` shows each one unsealed,
        #    and `vault operator raft autopilot state` has been healthy for 15 seconds. A stopped node counts as healthy
        #    for up to 10.
        - &healthy
          until: { all: [{ voters: 3 }, { request_ok: servers }, autopilot_healthy] }
          for: 15s
        # 4. Restart with SIGTERM. The active node then hands over, so `vault operator step-down` is not needed.
        #    With Shamir keys, run `vault operator unseal` on the node before you touch the next.
        - &restart
          restart: { node: it, down: 1s..30s }
        - *healthy
budget: { longest_outage: 5s }
expect: pass
variants:
  from-1.15.6: { vault: { version: 1.15.6 } }
  from-1.19.0: { vault: { version: 1.19.0 } }
  shamir:
    vault: { seal: shamir }
    steps:
      - save_snapshot: leader
      - upgrade: { node: servers, to: 2.0.1 }
      - for_each: { node: servers, as: it, order: leader_last, steps: [*healthy, *restart, { unseal: it }, *healthy] }
