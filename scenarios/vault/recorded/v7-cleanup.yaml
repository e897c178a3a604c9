name: Recorded V7, autopilot removes a dead node
description: >-
  Four nodes, with clean-up after one minute. In V7b the removed node is started again with its disk.
vault:
  version: 2.0.1
  servers: 4
  seal: auto
  config: { storage: { raft: { node_id: fixed } } }   # each host has an ID of its own, which a wipe keeps
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 5
invariants: { leader_available: off, requests_succeed: off, voters_match: off }   # their windows would prolong the runs
expect: { holds: [acked_writes_survive, one_leader_per_term, logs_agree] }
steps:
  - name: boot as recorded
    repeat:
      times: 1
      steps:
        - start: servers
        - init: s1
        - until: leader
        - put: { node: s1, key: before }
        - until: { all: [{ voter: servers }, { expr: 'nodes.values().all(|n| n.active != "" && n.active == s1.active)' }] }
          timeout: 1m
        - wait: 1s..4s
  - { set_autopilot: { config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 10s, min_quorum: 3 } }, may_fail: true }
  - { set_autopilot: { config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 1m } }, may_fail: true }
  - set_autopilot: { config: { cleanup_dead_servers: true, dead_server_last_contact_threshold: 1m, min_quorum: 3 } }
  - { kill: follower, as: it }
  - { until: { all: [{ voters: 3 }, { not: { peer: it } }] }, timeout: 2m, may_fail: true, measure: V7-removed }
  - start: it
  - { until: { peer: it }, timeout: 20s, may_fail: true, measure: V7b-back-in-raft }
  - { assert: { expr: it.running && it.sealed && it.removed }, may_fail: true, measure: V7b-sealed-removed }
