name: A removed node cannot join again with its data
source: hashicorp/vault#8854, hashicorp/vault#29090
description: >-
  From 1.19 the node seals itself, and the join answers "node has been removed from the HA cluster". Before that, the
  join reports success and does nothing.
assumes: ["The node runs when it is removed.", "The first report is from 2020, and had yet another answer, which is not modelled."]
vault: { version: 1.19.0, servers: 3 }
seeds: 10
aftermath: false
steps:
  - remove_peer: { node: s2 }
  - wait: 10s
  - { join: { node: s2, to: leader }, must_fail: true }
  - wait: 4m
  - assert: { all: [{ sealed: s2 }, { not: { peer: s2 } }, { logged: { node: s2, text: node has been removed from the HA cluster } }] }
expect: { violates: [requests_succeed], share: 100%, holds: [assert, leader_available] }
variants:
  join-does-nothing:
    vault: { version: 1.18.5 }
    steps:
      - remove_peer: { node: s2 }
      - wait: 10s
      - join: { node: s2, to: leader }
      - wait: 4m
      - assert: { not: { any: [{ sealed: s2 }, { peer: s2 }] } }
    expect: { violates: [voters_match], share: 100%, holds: [assert, leader_available] }
  wiped:   # hashicorp/vault#20583
    steps:
      - remove_peer: { node: s2 }
      - wait: 10s
      - stop: s2
      - wipe: { node: s2, keep: [id] }
      - start: s2
      - until: { voter: s2 }
    expect: pass
