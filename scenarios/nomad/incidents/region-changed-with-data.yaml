name: A server moves to another region with its data, and overwrites that region's state
source: hashicorp/nomad#14429
description: It leads at once from its old Raft state, and adds the servers of its new region to that. Raft messages name no cluster.
assumes:
  - The report is of 1.2.6. 1.3.0 is the first modelled release.
  - Its old region had one server, with the higher term and the longer log. The new region has three.
nomad:
  version: 1.3.0
  clusters:
    a: { servers: 1, config: { region: a } }
    b: { servers: 3, config: { region: b } }
seeds: 10
aftermath: false
invariants:
  clusters_isolated: off   # the server is meant to cross
  # These would go on judging region a, which is left without a server.
  quorum_kept: off
  leader_available: off
  voters_match: off
steps:
  - &prepare
    repeat:
      times: 1
      steps:
        - join: { node: a.s1, to: b.s1 }
        - put: { node: b.s1, key: of-b }
        - repeat: { times: 5, steps: [{ restart: a.s1 }, { until: { request_ok: a.s1 } }, { put: { node: a.s1, key: of-a } }] }
        - stop: a.s1
        - rename: { node: a.s1, to: moved }   # gossip knows a server as NAME.REGION, so it is a new member
        - set_config: { node: a.s1, config: { region: b, server: { bootstrap_expect: 3, server_join: { retry_join: [b.nomad.service] } } } }
  - start: a.s1
  - wait: 5m
  - get: { node: b.s1, key: of-a }
  - { get: { node: b.s1, key: of-b }, must_fail: true }
expect: { violates: [logs_agree], share: 90%..100%, holds: [assert] }
variants:
  wiped:
    steps:
      - *prepare
      - wipe: a.s1
      - start: a.s1
      - wait: 5m
      - get: { node: a.s1, key: of-b }
      - { get: { node: b.s1, key: of-a }, must_fail: true }
    expect: { holds: [logs_agree, assert] }
