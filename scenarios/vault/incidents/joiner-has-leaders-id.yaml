name: A new node joins under the active node's ID
source: hashicorp/vault#10620
description: The join is accepted, and Raft's entry for the active node gets the new node's address.
assumes: ["The report gives only the step, and says that no repair was found. The release, the size and the seal are chosen here."]
vault:
  version: 1.15.6
  servers: 3
  node_config: { s1: { storage: { raft: { node_id: vault-1 } } } }
seeds: 10
aftermath: false
steps:
  - add: { servers: 1, config: { storage: { raft: { node_id: vault-1 } } } }
  - wait: 4m
  - assert: { not: { peer: s1 } }
expect: { violates: [voters_match], share: 100%, holds: [assert] }
variants:
  newest: { vault: { version: 2.0.1 } }
  own-id:
    steps:
      - add: { servers: 1, config: { storage: { raft: { node_id: vault-4 } } } }
      - until: { voters: 4 }
    expect: pass
