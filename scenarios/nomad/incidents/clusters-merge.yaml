name: A server takes an address that another cluster remembers, and the clusters merge
source: hashicorp/nomad#3837
description: Serf keeps dialling a failed member. Nothing checks which cluster answers, and a datacenter is only a label.
assumes:
  - The report is of 0.7.1. 1.3.0 is the first modelled release.
  - The clusters share a region and have no gossip key. The new server starts within 20 s.
  - The report has `leave_on_terminate`. Here the hosts go down before they can leave, as a finished leave merges nothing.
nomad:
  version: 1.3.0
  config: { leave_on_terminate: true, server: { rejoin_after_leave: true } }
  clusters:
    a: { servers: 3, config: { datacenter: dc-a } }
    b: { servers: 3, config: { datacenter: dc-b } }
seeds: 30
aftermath: false
steps:
  - kill: [a.s1, b.s1]
  - &reuse
    repeat:
      times: 1
      steps:
        - destroy: b.s1
        - wipe: a.s1
        - change_ip: { node: a.s1, to: b.s1 }
        - wait: 5s..20s
        - start: a.s1
        - wait: 5m
# Gossip merges only if B redials the address before its autopilot forces the member out. Raft dials it at once.
expect: { violates: [clusters_isolated, logs_agree] }
variants:
  own-keys:   # they keep gossip apart, but B's leader still sends its log to the address
    nomad: { clusters: { a: { config: { server: { encrypt: key-of-a } } }, b: { config: { server: { encrypt: key-of-b } } } } }
    expect: { violates: [logs_agree], share: 90%..100%, holds: [clusters_isolated] }
  finished-leave:
    assumes: []
    steps: [{ stop: [a.s1, b.s1] }, { wait: 2m }, *reuse]
    expect: { holds: [clusters_isolated, logs_agree, leader_available] }
