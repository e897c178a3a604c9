name: A client that left and returns at a new address is ignored for a while
source: hashicorp/consul#6897
description: The report measured 42 seconds. It heals by itself.
consul: { version: 1.6.2, servers: 3, clients: 3 }
seeds: 20
aftermath: false
invariants:
  no_conflict: { holds: { not: { logged: { node: servers, text: Conflicting address for } } } }
  back_promptly:
    holds: { any: [{ not: { running: c1 } }, { member: { node: c1, status: alive, seen_by: any } }] }
    within: 15s
steps:
  - leave: c1
  - recreate: { node: c1, keep: [name], down: 1s..3s }
  - until: { member: { node: c1, status: alive, seen_by: any } }
    measure: ignored
  - wait: 4m
expect: { violates: [no_conflict, back_promptly], share: 90%..100%, holds: [members_converge] }
variants:
  fixed:   # hashicorp/consul#7184
    consul: { version: 1.7.0 }
    expect: &prompt { holds: [back_promptly, members_converge] }   # an agent that missed the leave can still log a conflict
  fix-alone:
    consul: { behaviour: { left_state: true } }
    expect: *prompt
  killed:   # the pool still lists the old address as alive, so the client loses the vote on its name
    consul: { version: 2.0.1 }
    invariants:
      keeps_its_name: { holds: { not: { logged: { node: c1, text: minority in name conflict resolution } } } }
    steps:
      - kill: c1
      - recreate: { node: c1, keep: [name], down: 1s }
      - wait: 4m
    expect: { violates: [keeps_its_name, members_converge], share: 90%..100% }
  wait-two-minutes:
    steps:
      - leave: c1
      - recreate: { node: c1, keep: [name], down: 2m }
      - wait: 4m
    expect: pass
