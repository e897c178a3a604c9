name: Replacing Vault's nodes without remove-peer loses the quorum
description: Seen on real Vault 2.0.1 in 3 of 3 runs (V11).
vault: { version: 2.0.1, servers: 3 }
seeds: 10
steps:
  - for_each:
      node: servers
      order: leader_last
      as: old
      steps:
        - { add: { servers: 1 }, as: new }
        - until: { voter: new }
        - destroy: old
expect: { violates: [quorum_kept], share: 100% }
variants:
  with-remove-peer:
    steps:
      - for_each:
          node: servers
          order: leader_last
          as: old
          steps:
            - { add: { servers: 1 }, as: new }
            - { until: { voter: new }, for: 1s }
            - destroy: old
            - { until: { request_ok: servers }, for: 1s }
            - remove_peer: { node: old }
    expect: pass
