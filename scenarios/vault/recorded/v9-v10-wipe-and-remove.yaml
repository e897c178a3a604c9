name: Recorded V9 and V10, wiped and removed nodes
description: >-
  V9, V10 and V9b share one cluster, in that order.
vault:
  version: 2.0.1
  servers: 3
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
        - until: &whole { all: [{ voter: servers }, { expr: 'nodes.values().all(|n| n.active != "" && n.active == s1.active)' }] }
          timeout: 1m
        - wait: 1s..4s
  # V9
  - { kill: follower, as: it }
  - wipe: it
  - parallel:
      - - { until: { voter: it }, for: 8s, timeout: 8001ms, may_fail: true, measure: V9-voter-throughout }
      - - wait: 1s
        - start: it
        - { until: *whole, timeout: 1m, may_fail: true, measure: V9-rejoins }
        - { put: it, may_fail: true, measure: V9-write }
  # The boot takes two elections: one in init, and one after the unseal.
  - { assert: &deposed { leader_changes: { at_least: 3 } }, may_fail: true, measure: V9-deposed }
  # V10
  - for_each:
      node: follower
      as: out
      steps:
        - remove_peer: { node: out }
        - { until: &removed { expr: out.running && out.sealed && out.removed }, timeout: 30s, may_fail: true, measure: V10-sealed-removed }
        - restart: { node: out, down: 0s..300ms }
        - wait: 15s
        - { assert: { peer: out }, may_fail: true, measure: V10-back-after-restart }
        - { assert: *removed, may_fail: true, measure: V10-sealed-removed-after-restart }
        - { join: { node: out, to: leader }, may_fail: true }
        - kill: out
        - wipe: out
        - start: out
        - { until: { voter: out }, timeout: 1m, may_fail: true, measure: V10-voter-after-wipe }
  - { assert: *deposed, may_fail: true, measure: V10-deposed }
  # V9b
  - { recreate: { node: follower, keep: [name, id] }, as: moved }
  - { until: { peer: moved }, timeout: 1m, may_fail: true, measure: V9b-new-address }
  - { assert: { voter: moved }, may_fail: true, measure: V9b-voter-at-once }
