name: After a restart only one of three nodes is unsealed
source: operate-first/support#1107
description: >-
  A sealed node does not listen on 8201. The unsealed one stands for ever, logs "failed to make requestVote RPC" with
  "connection refused", and serves nothing.
assumes:
  - The report says only that the other two pods were not ready. Here they are sealed.
  - It gives no release, and no reason for the restart.
vault: { version: 1.15.6, servers: 3, seal: shamir, config: { cluster_addr: "https://vault-0.vault-internal:8201" } }
seeds: 10
aftermath: false
invariants: { quorum_kept: off }   # the restart is deliberate
steps:
  - restart: servers
  - unseal: s1
  - wait: 5m
  - { get: s1, must_fail: true }
  - assert: { all: [{ logged: { node: s1, text: failed to make requestVote RPC } }, { logged: { node: s1, text: connection refused } }] }
  - assert: { expr: 's1.raft.state == "candidate" && s1.raft.term > 20' }
expect: { violates: [leader_available], share: 100%, holds: [assert] }
variants:
  all-unsealed:
    steps: [{ restart: servers }, { unseal: servers }, { until: { request_ok: servers } }, { put: servers }]
    expect: pass
