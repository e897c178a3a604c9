name: A pruned member comes back
source: hashicorp/consul#21633, hashicorp/consul#9962
description: It comes back once. The reports' return after every prune, and their gossip storm, are not reproduced.
assumes:
  - Neither thread establishes a cause. Here one client is suspended through the death and the prune, and wakes up still holding the member as alive.
consul: { version: 1.19.1, servers: 3, clients: 5 }
seeds: 40
aftermath: false
steps:
  - partition: [c2]
  - pause: c2
  - destroy: c1
  - wait: 2m
  - &prune
    for_each:
      node: servers
      as: it
      steps: [{ force_leave: { name: c1, prune: true, via: it }, may_fail: true }]
  - until: { member: { name: c1, status: unknown, seen_by: servers } }
    for: 1m
  - heal: all
  - resume: c2
  - wait: 3m
  - &gone
    assert: { member: { name: c1, status: unknown, seen_by: servers } }
expect: { violates: [assert], share: 60%..100% }
variants:
  nobody-suspended:
    assumes: []
    steps: [{ destroy: c1 }, { wait: 2m }, *prune, { wait: 3m }, *gone]
    expect: pass
  one-prune-misses-agents:   # push/pull keeps raising a left member's intent time, so some agents take the prune for old news
    assumes: []
    steps:
      - leave: c1
      - wait: 2m
      - force_leave: { name: c1, prune: true }
      - wait: 3m
      - *gone
    expect: { violates: [assert], share: 15%..85% }
