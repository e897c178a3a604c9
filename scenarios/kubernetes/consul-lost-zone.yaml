name: A zone is lost, and it had two of three servers
description: With two zones, one has the majority. Kubernetes replaces no pod of a StatefulSet while its node is still listed.
consul: { version: 1.21.5 }
kubernetes: { version: 1.34, nodes: 6 }
zones: 2
seeds: 20
steps:
  - lose_node: zone1
  - wait: 20m
  - assert: { expr: "s1.pod.terminating" }
  - return_node: zone1
  - until: rolled_out
expect: { violates: [quorum_kept, leader_available], share: 100%, holds: [assert, acked_writes_survive] }
variants:
  three-zones:
    zones: 3
    consul: { server_config: { autopilot: { min_quorum: 2 } } }
    expect: pass
  # The volume is in the lost zone, so deleting the nodes frees the pod only to leave it unschedulable.
  nodes-deleted:
    zones: 3
    steps:
      - delete_node: zone1
    expect: { violates: [follow_up], share: 100%, holds: [quorum_kept] }
  nodes-and-volume-deleted:
    zones: 3
    steps:
      - delete_node: zone1
      - wait: 2m
      - delete_volume: s1
      - until: { all: [rolled_out, { voter: servers }] }
    expect: pass
