name: Recorded V1a to V4, failovers and sealed nodes with Shamir keys
description: >-
  V1a, V2, V3b, V3a and V4 share one cluster, in that order.
vault:
  version: 2.0.1
  servers: 3
  seal: shamir
  config: { storage: { raft: { node_id: fixed } } }   # each host has an ID of its own, which a wipe keeps
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 5
invariants: { leader_available: off, requests_succeed: off, voters_match: off }   # their windows would prolong the runs
expect: { holds: [acked_writes_survive, one_leader_per_term, logs_agree] }
steps:
  # V1a
  - start: servers
  - init: s1
  - unseal: s1
  - until: leader
  - put: { node: s1, key: before }
  - until: { all: [{ logged: { node: s2, text: waiting for unseal keys } }, { logged: { node: s3, text: waiting for unseal keys } }] }
  - { assert: { expr: 's1.raft.peers.len() == 1' }, may_fail: true, measure: V1a-one-peer }
  - unseal: s2
  - unseal: s3
  - until: &whole { all: [{ voter: servers }, { expr: 'nodes.values().all(|n| n.active != "" && n.active == s1.active)' }] }
    timeout: 1m
    may_fail: true
    measure: V1a-three-voters
  # V2
  - { kill: leader, as: old }
  - { until: leader, timeout: 1m, may_fail: true, measure: V2-new-leader }
  - &bring-back
    name: write through both survivors, and bring the old node back
    repeat:
      times: 1
      steps:
        - until: { request_ok: [leader, followers] }
        - put: [leader, followers]
        - start: old
        - unseal: old
        - until: *whole
        - wait: 2s..4s
  - { kill: leader, as: old }
  - { until: leader, timeout: 1m }
  - *bring-back
  # V3b
  - { stop: leader, as: old }
  - { until: leader, timeout: 1m, may_fail: true, measure: V3b-new-leader }
  - *bring-back
  # V3a
  - { step_down: leader, as: old }
  - until: { expr: 'nodes.values().some(|n| n.raft.state == "leader" && n.handle != old.handle)' }
    timeout: 1m
    may_fail: true
    measure: V3a-new-leader
  - { until: { all: [leader, { not: { leader: old } }] }, timeout: 1m, may_fail: true, measure: V3a-another-active }
  - until: *whole
  # V4
  - for_each:
      node: leader
      as: active
      steps:
        - for_each:
            node: follower
            as: first
            steps:
              - restart: { node: first, down: 0s..300ms }
              - wait: 3s
              - { assert: { sealed: first }, may_fail: true, measure: V4-sealed-after-restart }
              - { assert: { voter: first }, may_fail: true, measure: V4-still-voter }
              - { put: active, may_fail: true, measure: V4-write-one-sealed }
              # The other follower. No word selects it alone, and the first, being sealed, has no state to lose.
              - restart: { node: followers, down: 0s..300ms }
              - until: { expr: 'active.raft.state != "leader"' }
              - wait: 10s
              - { put: active, may_fail: true, measure: V4-write-two-sealed }
              - { assert: { expr: '!active.sealed && active.active != active.ip' }, may_fail: true, measure: V4-old-leader-standby }
              - unseal: first
              - measure: V4-one-unseal-restores
                may_fail: true
                repeat: { times: 1, steps: [{ until: { request_ok: active }, timeout: 1m }, { put: active }] }
