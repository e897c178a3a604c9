name: Restoring another cluster's snapshot makes the nodes take themselves for removed
source: hashicorp/vault#31933
description: >-
  The snapshot names the origin's active node. The standbys call it, hear that they are no members, and seal for good.
  An unseal then answers "node was removed from a HA cluster".
assumes:
  - The report names no cause. Here the origin still runs, and the destination can reach it.
  - It gives neither the sizes nor the seal. Here each cluster has three nodes, which unseal themselves with the same key.
vault:
  version: 1.21.0
  clusters: { origin: { servers: 3 }, copy: { servers: 3 } }
seeds: 10
aftermath: false
steps:
  - &restore
    repeat:
      times: 1
      steps:
        - put: { node: origin.leader, key: of-origin }
        - save_snapshot: origin.leader
        - restore_snapshot: copy.leader
        - wait: 2m
  - assert: { all: [{ sealed: [copy.s2, copy.s3] }, { request_ok: origin.servers }] }
  - { unseal: copy.s2, must_fail: true }
expect: { violates: [quorum_kept, leader_available], share: 100%, holds: [assert] }
variants:
  origin-blocked:
    assumes: []
    steps:
      - drop: { from: copy.servers, to: origin.servers, port: 8201 }
      - *restore
      - get: { node: copy.servers, key: of-origin }
    expect: pass
  before-1.19:
    assumes: []
    vault: { version: 1.18.5 }
    steps: [*restore, { get: { node: copy.servers, key: of-origin } }]
    expect: pass
