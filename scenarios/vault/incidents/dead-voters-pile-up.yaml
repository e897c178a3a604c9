name: Nodes are replaced faster than autopilot removes the dead ones
source: hashicorp/vault#18004
description: >-
  Two of five nodes are replaced, and then two more. The first two still count as voters for an hour, so three of seven
  are left. The survivors log "Election timeout reached, restarting election".
assumes:
  - The report is from before 1.15, the first modelled release.
  - It does not say whether the active node was among those terminated. Here it is, in the second pair.
vault: { version: 1.15.6, servers: 5 }
seeds: 10
aftermath: false
steps:
  - set_autopilot:
      config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 1h, min_quorum: 3, server_stabilization_time: 30s }
  - &first-pair
    repeat:
      times: 1
      steps:
        - destroy: [s4, s5]
        - { add: { servers: 2 }, as: new }
        - until: { voter: new }
        - wait: 2m
  - destroy: [s1, s2]
  - wait: 2m
  - assert: { logged: { node: servers, text: "Election timeout reached, restarting election" } }
expect: { violates: [quorum_kept, leader_available], share: 100%, holds: [assert] }
variants:
  newest: { vault: { version: 2.0.1 } }
  short-threshold:   # the reporter's own cure
    steps:
      - set_autopilot:
          config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 90s, min_quorum: 3, server_stabilization_time: 90s }
      - *first-pair
      - destroy: [s1, s2]
      - wait: 2m
    expect: pass
