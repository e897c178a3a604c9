# A procedure for churnsim to test. `churnsim list nomad` describes every verb, condition and invariant.
name: Restart the servers one by one

nomad:
  version: 1.11.3 # Verdicts depend on it, so give your own.
  servers: 3 # s1, s2, s3
  config: {} # Nomad's own keys, or the path of your .hcl or .json file.

# The cluster has booted and settled before the first step. All invariants are checked throughout.
steps:
  - for_each:
      node: servers
      order: leader_last
      as: server
      steps:
        - restart: { node: server, down: 5s..20s } # Each seed draws its own time from a range.
        - until: { all: [{ voters: 3 }, { failure_tolerance: 1 }] }
          measure: recovery

seeds: 50
budget: { longest_outage: 15s } # A seed on which writes fail for longer does not pass.
expect: pass

# A variant is laid over this file, and swept too.
variants:
  all-at-once:
    steps:
      - restart: { node: servers, down: 2m }
    expect: { violates: [quorum_kept] }
