name: Give a node a new address
description: >-
  A node with data never announces a new cluster_addr, so it has to be removed and join again empty. If cluster_addr is a
  DNS name that follows the node, none of this is needed.
vault: { version: 2.0.1, servers: 3 }
seeds: 10
steps:
  # Not part of the procedure: the test runs it on the active node and on a standby.
  - &either
    one_of: [[{ make_leader: s1 }], [{ make_leader: s2 }]]
  - &move
    repeat:
      times: 1
      steps:
        # 1. Begin only when `vault operator raft list-peers` shows three voters, each at its present address, and
        #    `vault operator raft autopilot state` is healthy. Until step 5 the cluster cannot lose another node.
        - until: { all: [{ voter: servers }, autopilot_healthy] }
          for: 10s

        # 2. Stop the node with SIGTERM, and wait until the other two take writes.
        - stop: s1
        - until: { request_ok: [s2, s3] }
          for: 5s

        # 3. Run `vault operator raft remove-peer ID`. Without it the node would come back as a voter with an empty log.
        - remove_peer: { node: s1 }

        # 4. Empty its data directory. Change its address, api_addr and cluster_addr, and the others' retry_join. Start it.
        #    With Shamir keys, run `vault operator unseal` on it.
        - wipe: { node: s1, keep: [id] }
        - change_ip: s1
        - wait: 1s..1m
        - start: s1

  # 5. Wait until list-peers shows it as a voter at the new address. Autopilot's health alone does not tell you that.
  - &back
    until: { all: [{ voter: servers }, { failure_tolerance: 1 }, { request_ok: servers }, autopilot_healthy] }
    for: 10s
    measure: back-in-service
expect: pass
variants:
  v1.15.6: { vault: { version: 1.15.6 } }
  v1.19.0: { vault: { version: 1.19.0 } }
  shamir:
    vault: { seal: shamir }
    steps: [*either, *move, { unseal: s1 }, *back]
