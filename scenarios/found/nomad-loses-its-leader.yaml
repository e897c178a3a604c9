name: "Confirmed on Nomad 1.11.3: after a rename, one careful replacement can leave the cluster without a leader"
description: The renamed server seems healthy between two of its evictions, so the check before the replacement passes.
nomad: { version: 1.11.3 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 15s..45s
  - rename: s1
  - restart: s1
  - until: { all: [{ voter: servers }, { failure_tolerance: 1 }, { request_ok: servers }] }
    for: 15s
  - recreate: { node: s3, keep: [name] }
  - wait: 3m
expect: { violates: [leader_available], share: 30%..100% }
