name: One client moved between two clusters merges them
source: hashicorp/consul#4074
assumes:
  - The thread names no cause. Here the client stops without leaving and keeps its disk and address.
consul:
  version: 1.0.1
  clusters:
    a: { servers: 3, clients: 1 }
    b: { servers: 3 }
seeds: 10
aftermath: false
invariants:
  clusters_isolated: off   # the client is meant to cross
  servers_apart: { holds: { member: { node: a.s1, status: unknown, seen_by: b.servers } } }
steps:
  - put: { node: a.s1, key: of-a }
  - put: { node: b.s1, key: of-b }
  - kill: a.c1
  - &repoint
    set_config: { node: a.c1, config: { retry_join: [b.consul.service] } }
  - start: a.c1
  - wait: 5m
  - put: { node: [a.s1, b.s1] }
  - name: read both clusters' keys
    repeat: { times: 1, steps: [{ get: { node: a.s1, key: of-a } }, { get: { node: b.s1, key: of-b } }] }
    must_fail: true
expect: { violates: [servers_apart], share: 90%..100%, holds: [assert] }
variants:
  newest:
    consul: { version: 2.0.1 }
  own-datacenters:
    consul: { clusters: { b: { config: { datacenter: dc2 } } } }
    steps: &kept
      - put: { node: a.s1, key: of-a }
      - put: { node: b.s1, key: of-b }
      - kill: a.c1
      - *repoint
      - start: a.c1
      - wait: 5m
      - get: { node: a.s1, key: of-a }
      - get: { node: b.s1, key: of-b }
    expect: &apart { holds: [servers_apart, leader_available, acked_writes_survive] }
  own-keys:
    consul: { clusters: { a: { config: { encrypt: key-of-a } }, b: { config: { encrypt: key-of-b } } } }
    steps: *kept
    expect: *apart
  new-disk-and-address:   # a leave is not enough: an agent that misses it goes on calling the old address
    steps:
      - leave: a.c1
      - *repoint
      - recreate: { node: a.c1, keep: [name] }
      - wait: 5m
      - assert: { member: { node: a.c1, status: alive, seen_by: b.servers } }
    expect: { holds: [servers_apart, leader_available, assert] }
