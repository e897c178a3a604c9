name: A lone node restarts under another node_id, and never becomes active
source: hashicorp/vault#20336
description: >-
  Raft has only the old ID, so the node has no vote. It answers "local node not active but active cluster node not
  found", and two new nodes try to join for ever.
assumes: ["The comment is from before 1.15, the first modelled release.", "The nodes unseal themselves."]
vault:
  version: 1.15.6
  servers: 1
  node_config: { s1: { storage: { raft: { node_id: valut-1 } } } }
seeds: 10
aftermath: false
invariants: { quorum_kept: off }   # any restart of a lone node breaks it
steps:
  - &correct
    set_config: { node: s1, config: { storage: { raft: { node_id: vault-1 } } } }
  - restart: s1
  - { add: { servers: 2 }, as: new }
  - wait: 2m
  - assert: { all: [{ sealed: new }, { logged: { node: new, text: local node not active but active cluster node not found } }] }
expect: { violates: [leader_available], share: 100%, holds: [assert] }
variants:
  newest: { vault: { version: 2.0.1 } }
  peers-json:
    steps: [*correct, { stop: s1 }, { recover_peers: s1 }, { start: s1 }, { add: { servers: 2 } }, { until: { voters: 3 } }]
    expect: pass
