name: A cluster of two loses one node, and no other can join
source: hashicorp/vault#22063
description: >-
  The leader logs "failed to contact quorum of nodes, stepping down". It then answers "local node not active but active
  cluster node not found", to a new node's join as well.
assumes: ["The report is from before 1.15, the first modelled release.", "The nodes unseal themselves."]
vault: { version: 1.15.6, servers: 2 }
seeds: 10
aftermath: false
steps:
  - kill: follower
  - wait: 30s
  - { add: { servers: 1 }, as: new }
  - wait: 2m
  - assert: { logged: { node: servers, text: "failed to contact quorum of nodes, stepping down" } }
  - assert: { all: [{ sealed: new }, { logged: { node: new, text: local node not active but active cluster node not found } }] }
expect: { violates: [quorum_kept, leader_available], share: 100%, holds: [assert] }
variants:
  newest: { vault: { version: 2.0.1 } }
  third-node-first:
    steps:
      - { add: { servers: 1 }, as: new }
      - { until: { voter: new }, for: 5s }
      - kill: follower
      - wait: 2m
      - put: leader
    expect: { holds: [quorum_kept, leader_available, requests_succeed] }
