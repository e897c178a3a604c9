# A procedure for churnsim to test. `churnsim list kubernetes` describes every verb and condition of the platform.
name: Drain the nodes one by one

consul: { version: 1.21.5, servers: 3 } # Or a `vault` block.
kubernetes:
  version: 1.34 # The controllers depend on it, so give your own.
  nodes: 4 # n1 to n4
  # manifests: rendered.yaml # From `helm template`. Without them, the set-up is that of the official chart.

# The pods are running and settled before the first step. The controllers act by themselves.
steps:
  - for_each:
      node: [n1, n2, n3, n4]
      as: machine
      steps:
        - drain: machine
        - wait: 1m..3m # Each seed draws its own time for the maintenance.
        - uncordon: machine
        - until: { all: [rolled_out, { voter: servers }] }

seeds: 50
expect: pass

# A variant is laid over this file, and swept too.
variants:
  two-nodes-lost:
    steps:
      - lose_node: [s1, s2]
    expect: { violates: [quorum_kept] }
