name: A Vault node at a new address looks healthy, and gets no entries
description: Seen on real Vault 2.0.1 in 3 of 3 runs (V8a).
vault: { version: 2.0.1, servers: 3 }
seeds: 10
steps:
  - recreate: { node: follower, keep: [name, id, disk] }
  - wait: 45s
  - assert: autopilot_healthy
expect: { violates: [voters_match], share: 100%, holds: [assert] }
variants:
  reached-by-name:
    vault: { config: { cluster_addr: "https://vault-0.vault-internal:8201" } }
    expect: pass
