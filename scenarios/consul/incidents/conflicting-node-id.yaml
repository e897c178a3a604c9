name: A clone with the original's node ID gets halfway in
source: hashicorp/consul#13037
assumes: ["The release is 1.12.0, which was current at the time of the report, and the cloned node is a client."]
consul: { version: 1.12.0, servers: 3, clients: 2 }
seeds: 10
aftermath: false   # the twins displace each other for as long as both run
steps:
  - add: { clients: 1, clone_of: c1 }
  - wait: 15m
  - assert: { logged: { node: c3, text: has conflicting node ID } }
  - assert: { member: { node: [c1, c3], status: alive, seen_by: servers } }
  - assert: { registered: c2 }   # a bystander is unharmed
expect: { violates: [no_flapping], share: 90%..100%, holds: [assert, leader_available] }
variants:
  fresh-id:
    steps:
      - add: { clients: 1 }
      - wait: 15m
    expect: pass
  clone-removed:
    steps:
      - add: { clients: 1, clone_of: c1 }
      - wait: 5m
      - destroy: c3
      - wait: 3m
      - repeat: { times: 10, steps: [{ assert: { registered: c1 } }, { wait: 30s }] }
    expect: { holds: [assert] }
