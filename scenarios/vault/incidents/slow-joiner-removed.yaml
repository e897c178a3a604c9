name: Autopilot removes a new node that is still waiting for its data
source: hashicorp/vault#16919
description: >-
  A joining node sends no heartbeat until the keyring has reached it and it has unsealed. If that takes longer than the
  dead-server threshold, it is removed, and a restart does not bring it back.
assumes:
  - The report had a threshold of 10 seconds, which 1.15 and later refuse. Here it is the least allowed, one minute.
  - Data has no size in the model. Raft's traffic to the new node is held up for 90 seconds, in place of a long snapshot.
  - The cluster has three nodes and a min_quorum of 3.
vault: { version: 1.15.6, servers: 3 }
seeds: 10
aftermath: false
steps:
  - set_autopilot: { config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 1m, min_quorum: 3 } }
  - &join
    repeat:
      times: 1
      steps:
        - add: { servers: 1 }
        - { drop: { from: [s1, s2, s3], to: s4, port: 8201 }, for: 90s }
        - until: { peer: s4 }
        - wait: 3m
        - restart: s4
        - wait: 4m
  - assert: { not: { peer: s4 } }
expect: { violates: [voters_match], share: 100%, holds: [assert, leader_available] }
variants:
  newest: { vault: { version: 2.0.1 } }
  five-minutes:   # as advised in hashicorp/vault#17014
    steps:
      - set_autopilot: { config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 5m, min_quorum: 3 } }
      - *join
      - assert: { voter: s4 }
    expect: { holds: [assert, voters_match, leader_available] }
