name: Replace a server
description: Add the new server before the old one goes, so that the cluster can lose a server at every point.
nomad: { version: 1.11.3, servers: 3 }
seeds: 10
steps:
  # Not part of the procedure: the test runs it on a leader and on a follower.
  - one_of: [[{ make_leader: s1 }], [{ make_leader: s2 }]]

  # 1. Begin only when `nomad operator raft list-peers` shows three voters and /v1/operator/autopilot/health is healthy.
  - until: { all: [{ voters: 3 }, autopilot_healthy] }

  # 2. Start the new server with an empty data directory, and a name and an address that no server has had for three days.
  - add: { servers: 1 }
    as: new

  # 3. Wait for its vote in list-peers. `nomad server members` shows it before it has one.
  - until: { all: [{ voter: new }, { voters: 4 }, autopilot_healthy] }
    for: 10s
    measure: promoted

  # 4. Make the old server leave: send it SIGINT, with `leave_on_interrupt = true` in the config that it started with.
  #    Wait until list-peers no longer shows it. A leader hands nothing over when it leaves, so an election follows.
  - leave: s1
  - until: { all: [{ not: { peer: s1 } }, { voters: 3 }, autopilot_healthy] }
    for: 10s

  # 5. Delete the old host, and take its address out of every retry_join.
  - destroy: s1
  - assert: { all: [{ failure_tolerance: 1 }, { request_ok: all }] }
expect: pass
variants:
  v1.7.7: { nomad: { version: 1.7.7 } }
  v2.0.5: { nomad: { version: 2.0.5 } }
