# A procedure for churnsim to test. `churnsim list vault` describes every verb, condition and invariant.
name: Restart the nodes one by one

vault:
  version: 2.0.1 # Verdicts depend on it, so give your own.
  servers: 3 # s1, s2, s3
  seal: shamir # Or auto, if a node unseals itself.
  config: {} # Vault's own keys, or the path of your .hcl or .json file.

# The cluster is initialised, unsealed and settled before the first step. All invariants are checked throughout.
steps:
  - for_each:
      node: servers
      order: leader_last
      as: server
      steps:
        - restart: { node: server, down: 5s..20s } # Each seed draws its own time from a range.
        - unseal: server
        - until: { failure_tolerance: 1 }
          measure: recovery

seeds: 50
budget: { longest_outage: 30s } # A seed on which writes fail for longer does not pass.
expect: pass

# A variant is laid over this file, and swept too.
variants:
  left-sealed:
    steps:
      - restart: followers
    expect: { violates: [quorum_kept] }
