name: Every server gets a new address, and none is elected
source: hashicorp/nomad#12926
description: Gossip lists all four at their new addresses. Raft goes on asking the old ones for votes.
assumes:
  - The report is of 1.2.6 with Raft protocol 2. 1.3.0 is the first modelled release.
  - The servers stop without leaving, and are down for up to a minute. A DNS name stands in for discovery through Consul.
nomad: { version: 1.3.0, servers: 4 }
seeds: 10
aftermath: false
steps:
  - &move
    repeat:
      times: 1
      steps:
        - put: { node: s1, key: kept }
        - stop: servers
        - change_ip: servers
        - wait: 10s..1m
  - start: servers
  - wait: 5m
  - assert: { member: { node: servers, status: alive } }
  - { put: { node: s1 }, must_fail: true }
  - assert: { logged: { node: s1, text: No cluster leader } }
expect: { violates: [leader_available], share: 100%, holds: [assert] }
variants:
  newest: { nomad: { version: 2.0.5 } }
  peers-json:
    steps:
      - *move
      - recover_peers: servers
      - start: servers
      - wait: 1m
      - assert: { all: [{ voter: servers }, { request_ok: servers }] }
      - get: { node: s1, key: kept }
    expect: { holds: [assert, acked_writes_survive] }
