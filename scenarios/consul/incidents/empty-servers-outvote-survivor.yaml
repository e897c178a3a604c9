name: Two empty servers bootstrap again and roll back the survivor
source: hashicorp/raft#122
assumes: ["The release is 0.6.4, which was current at the time of the report."]
consul: { version: 0.6.4, servers: 3 }
seeds: 20
aftermath: false
steps:
  - put: { node: s3, key: precious }
  - wait: 1s
  - destroy: [s1, s2]
  - wait: 30s..2m
  - add: { servers: 2 }
  - wait: 3m
expect: { violates: [acked_writes_survive, logs_agree], share: 90%..100% }
variants:
  asks-first:   # hashicorp/consul#2319. Nothing is lost, and there is no leader until ../runbooks/recover-quorum.yaml
    consul: { version: 0.7.0 }
    expect: &no-leader { violates: [voters_match], share: 90%..100%, holds: [acked_writes_survive] }
  fix-alone:
    consul: { behaviour: { bootstrap_asks_peers: true } }
    expect: *no-leader
