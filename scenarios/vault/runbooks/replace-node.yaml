name: Replace a node
description: Add the new node before the old one goes, so that the cluster can lose a node at every point.
vault: { version: 2.0.1, servers: 3 }
seeds: 10
steps:
  # Not part of the procedure: the test runs it on the active node and on a standby.
  - &either
    one_of: [[{ make_leader: s1 }], [{ make_leader: s2 }]]

  # 1. Begin only when `vault operator raft list-peers` shows three voters, each at its present address, and
  #    `vault operator raft autopilot state` is healthy.
  - &check
    until: { all: [{ voter: servers }, autopilot_healthy] }

  # 2. Start the new node with an empty data directory, and a node_id and an address of its own. retry_join does the rest.
  #    With Shamir keys, run `vault operator unseal` on it.
  - add: { servers: 1 }
  - &retire
    repeat:
      times: 1
      steps:
        # 3. Wait until list-peers has shown it as a voter for 10 seconds. It is listed before it has a vote.
        - until: { all: [{ voter: s4 }, { voters: 4 }, autopilot_healthy] }
          for: 10s
          measure: promoted

        # 4. Stop the old node with SIGTERM. If it is active, it hands over. Removing the active node would not.
        - stop: s1
        - until: { request_ok: [s2, s3, s4] }
          for: 5s

        # 5. Run `vault operator raft remove-peer OLD_ID`. By default nothing else removes a dead voter.
        - remove_peer: { node: s1 }
        - until: { all: [{ voters: 3 }, autopilot_healthy] }

        # 6. Delete the old host, and take its address out of every retry_join.
        - destroy: s1
        - assert: { all: [{ failure_tolerance: 1 }, { request_ok: servers }] }
expect: pass
variants:
  v1.15.6: { vault: { version: 1.15.6 } }
  v1.19.0: { vault: { version: 1.19.0 } }
  shamir:
    vault: { seal: shamir }
    steps: [*either, *check, { add: { servers: 1 } }, { unseal: s4 }, *retire]
