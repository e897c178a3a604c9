name: Two nodes are initialised, and stay two clusters
source: canonical/vault-k8s-operator#412
description: A node that has data ignores retry_join, so one unit stays outside the cluster of the other two.
assumes:
  - The developers took two inits for the cause, but could not confirm it.
  - The report gives no release, seal or order of commands. Here both inits run at once.
vault: { version: 1.15.6, servers: 3 }
begin: stopped
seeds: 10
aftermath: false
steps:
  - start: servers
  - init: [s1, s2]
  - wait: 5m
  - assert: { expr: 's1.active == s1.ip && s2.active == s2.ip && s1.raft.peers.len() + s2.raft.peers.len() == 3' }
expect: { violates: [voters_match], share: 100%, holds: [assert] }
variants:
  one-init:
    steps: [{ start: servers }, { init: s1 }, { until: { voters: 3 } }]
    expect: pass
