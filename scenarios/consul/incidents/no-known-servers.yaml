name: The servers come back at new addresses and a client never looks again
source: hashicorp/consul#3902
consul: { version: 1.0.6, servers: 3, clients: 1 }
seeds: 10
aftermath: false
steps:
  - leave: servers   # the pods' stop hook
  - recreate: { node: servers, keep: [name, disk], down: 1m }
  - wait: 5m
  - assert: { not: { member: { node: s1, status: alive, seen_by: c1 } } }
  - assert: { logged: { node: c1, text: No known Consul servers } }
  - assert: leader
expect: { violates: [members_converge, requests_succeed], share: 90%..100%, holds: [assert] }
variants:
  newest:
    consul: { version: 2.0.1 }
  no-leave:   # the servers' snapshots still hold the client, so they call it
    steps:
      - stop: servers
      - recreate: { node: servers, keep: [name, disk], down: 1m }
      - wait: 5m
      - assert: { request_ok: c1 }
    expect: &found { holds: [assert, members_converge] }
  client-restarted:
    steps:
      - leave: servers
      - recreate: { node: servers, keep: [name, disk], down: 1m }
      - wait: 1m
      - restart: c1
      - wait: 5m
      - assert: { request_ok: c1 }
    expect: *found
