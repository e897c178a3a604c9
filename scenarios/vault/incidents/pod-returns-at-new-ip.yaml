name: A pod returns at a new IP, and Raft keeps the old one
source: canonical/vault-k8s-operator#88, hashicorp/vault#8489
description: >-
  The cluster address is the pod's IP, and a node with data never announces a new one. The leader logs "failed to
  heartbeat to" for good. In the second report every pod moves, and all are unsealed but none is active.
assumes: ["The reports are from before 1.15.6 or give no release.", "The pods unseal themselves, and are away for 5 to 30 seconds."]
vault: { version: 1.15.6, servers: 3 }
seeds: 10
aftermath: false
steps:
  - recreate: { node: follower, keep: [name, id, disk], down: 5s..30s }
  - wait: 5m
  - assert: { logged: { node: leader, text: failed to heartbeat to } }
expect: { violates: [voters_match], share: 100%, holds: [assert, leader_available] }
variants:
  newest: { vault: { version: 2.0.1 } }
  host-names:   # canonical/vault-k8s-operator#89
    vault: &by-name { config: { cluster_addr: "https://vault-0.vault-internal:8201" } }
    expect: pass
  all-pods:
    steps: &all-move
      - recreate: { node: servers, keep: [name, id, disk], down: 5s..30s }
      - wait: 5m
      - assert: { expr: 'nodes.values().all(|n| !n.sealed)' }
    expect: { violates: [leader_available, requests_succeed], share: 100%, holds: [assert] }
  all-pods-host-names:
    vault: *by-name
    invariants: { quorum_kept: off, leader_available: { within: 90s } }   # the outage is deliberate
    steps: *all-move
    expect: pass
