name: A rebuilt client cannot have its name back in the catalog
source: hashicorp/consul#5726, hashicorp/consul#4741
assumes: ["The release is 1.4.4, which was current at the time of the report, and the new machine has a new address."]
consul: { version: 1.4.4, servers: 1, clients: 2 }
seeds: 10
aftermath: false
invariants:
  name_accepted: { holds: { not: { logged: { node: c1, text: is reserved by node } } } }
steps:
  - recreate: { node: c1, keep: [name], down: 2m }
  - wait: 10m
expect: { violates: [name_accepted, catalog_matches_agents], share: 90%..100%, holds: [members_converge] }
variants:
  force-leave-in-teardown:
    steps:
      - kill: c1
      - force_leave: c1
      - recreate: { node: c1, keep: [name], down: 2m }
      - wait: 10m
    expect: pass
  fixed:   # hashicorp/consul#5485
    consul: { version: 1.5.1 }
    expect: pass
  too-quick-for-the-fix:   # the old holder is never seen to fail, so its serfHealth stays passing
    consul: { version: 2.0.1 }
    steps:
      - recreate: { node: c1, keep: [name, ip], down: 1s }
      - register: { node: c1, service: api }
      - wait: 10m
    expect: { violates: [name_accepted, catalog_matches_agents], share: 90%..100% }
