name: A lone server gets a new address, and cannot mend its own entry in Raft
source: hashicorp/nomad#19553
description: To change an address the leader first removes the entry, and Raft refuses to remove the last voter.
assumes: ["The reboot keeps the disk and the name. The report does not say whether writes work. Here they do."]
nomad: { version: 1.6.1, servers: 1 }
seeds: 10
aftermath: false
steps:
  - stop: s1
  - change_ip: s1
  - start: s1
  - wait: 5m
  - assert: { logged: { node: s1, text: failed to reconcile member } }
  - assert: { logged: { node: s1, text: at least one voter in configuration } }
  - put: { node: s1 }
expect: { violates: [voters_match], share: 100%, holds: [assert] }
variants:
  newest: { nomad: { version: 2.0.5 } }
  peers-json:
    steps:
      - stop: s1
      - change_ip: s1
      - recover_peers: s1
      - start: s1
      - wait: 5m
      - assert: { not: { logged: { node: s1, text: failed to reconcile member } } }
    expect: { holds: [voters_match, leader_available, assert] }
