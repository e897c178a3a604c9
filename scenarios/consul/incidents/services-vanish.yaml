name: A renamed client's services keep vanishing from the catalog
source: hashicorp/consul#5518
assumes: ["The release is 1.4.3, which was current at the time of the report."]
consul: { version: 1.4.3, servers: 3, clients: 2 }
seeds: 10
aftermath: false   # it goes on until the old name is reaped, after 72 hours
steps:
  - kill: c1   # the old name stays in gossip as failed
  - rename: { node: c1, to: renamed }
  - wait: 1m
  - start: c1
  - wait: 15m
expect: { violates: [no_flapping], share: 90%..100%, holds: [leader_available, members_converge] }
variants:
  fixed:   # hashicorp/consul#5520
    consul: { version: 1.5.0 }
    expect: pass
  fix-alone:
    consul: { behaviour: { ignore_failed_unregistered: true } }
    expect: pass
  leave-first:
    steps:
      - leave: c1
      - rename: { node: c1, to: renamed }
      - wait: 1m
      - start: c1
      - wait: 15m
    expect: pass
