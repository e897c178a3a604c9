name: Every server gets a new address and Raft keeps an old one
source: hashicorp/consul#1580
description: >-
  Shown in part. The leader mends an address by removing the server and adding it as a non-voter, until it is the last voter
  and cannot remove itself. Here that ends with the next promotions, after 20 seconds, and five servers fare no better
  than three. In the report the entry stayed, and five servers were spared.
assumes: ["The report is of a build from before 0.9.3 with Raft protocol 3. 1.0.0 is the first modelled release with that protocol."]
consul: { version: 1.0.0, servers: 3 }
seeds: 20
aftermath: false
invariants:
  quorum_kept: off   # the outage is deliberate
  addresses_current: { holds: { any: [{ not: leader }, { peer: servers }] }, within: 10s }
steps:
  - put: { node: s1, key: kept }
  - recreate: { node: servers, keep: [name, disk], down: 10s..30s }
  - wait: 5m
  - assert: { voter: servers }
  - get: { node: s1, key: kept }
expect: { violates: [addresses_current], share: 80%..100%, holds: [assert, acked_writes_survive] }
variants:
  updated-in-place:
    consul: { version: 2.0.1 }
    expect: pass
  before-node-ids:   # hashicorp/consul#457: the address is the identity, so no server finds itself among the voters
    assumes: []
    consul: { version: 0.8.5 }
    steps:
      - recreate: { node: servers, keep: [name, disk], down: 10s..30s }
      - wait: 5m
    expect: { violates: [leader_available, voters_match], share: 90%..100% }
