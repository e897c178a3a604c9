name: Drain the nodes under Vault with Shamir seals
description: A new pod is sealed, and so unready. The budget holds the next drain up until somebody unseals it.
vault: { version: 2.0.1, seal: shamir }
kubernetes: { version: 1.34 }
seeds: 20
steps:
  - for_each:
      node: servers
      order: leader_last
      as: it
      steps:
        - drain: it
          as: machine
        - until: { running: it }
        - unseal: it
        - uncordon: machine
        - until: { all: [rolled_out, { failure_tolerance: 1 }] }
expect: pass
variants:
  unattended:
    steps:
      - drain: n1
      - uncordon: n1
      - { drain: n2, timeout: 15m, must_fail: true }
    expect: { violates: [voters_match], share: 100%, holds: [assert, quorum_kept] }
  # Node pools give a drain only so long, and then remove the node.
  forced:
    steps:
      - drain: n1
      - uncordon: n1
      - { drain: n2, timeout: 1h, may_fail: true }
      - delete_node: n2
    expect: { violates: [quorum_kept, leader_available], share: 100% }
