name: Upgrade Vault, whose set replaces a pod only when it is deleted
description: With the standbys first, there is one election.
vault: { version: 1.21.4 }
kubernetes: { version: 1.34 }
seeds: 20
budget: { elections: 1 }
steps:
  - &new-image { apply: { spec: { template: { spec: { containers: [{ name: vault, image: hashicorp/vault:2.0.1 }] } } } } }
  - for_each:
      node: servers
      order: leader_last
      as: it
      steps: &replace
        - delete_pod: it
        - { until: { all: [{ ready: it }, { failure_tolerance: 1 }] }, for: 1m }
  - assert: rolled_out
expect: pass
variants:
  # The duty goes to an old node, whose turn is still to come.
  active-first:
    steps:
      - *new-image
      - for_each: { node: [leader, followers], as: it, steps: *replace }
    expect: { violates: [budget], share: 100% }
  all-at-once:
    budget: null
    steps:
      - *new-image
      - delete_pod: servers
    expect: { violates: [quorum_kept], share: 100% }
