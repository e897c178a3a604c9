name: Recorded V8 and V12a, nodes return at new addresses
description: >-
  They keep their IDs and disks. The base moves one follower.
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
  - &boot
    name: boot as recorded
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
  - { recreate: { node: follower, keep: [name, id, disk] }, as: it }
  - &watch
    name: write through it, watch, and write again
    repeat:
      times: 1
      steps:
        - wait: 300ms..2s   # the process starts
        - { put: it, may_fail: true, measure: V8a-write }
        - { until: { peer: it }, timeout: 45s, may_fail: true, measure: V8a-new-address }
        - { assert: autopilot_healthy, may_fail: true, measure: V8a-healthy }
        # The boot takes two elections: one in init, and one after the unseal.
        - { assert: { leader_changes: { at_least: 3 } }, may_fail: true, measure: V8a-deposed }
        - put: { node: leader, key: later }
        - wait: 1s
  - kill: leader
  - { until: leader, timeout: 40s, may_fail: true, measure: V8a-leader-after-kill }
  - { put: it, may_fail: true, measure: V8a-write-after-kill }
variants:
  # The recording compared applied indexes, which no condition reads. This variant stops at that moment, and looks for the
  # last write on the moved node's disk by making it a cluster of one.
  read-its-disk:
    invariants: { acked_writes_survive: off }
    expect: { holds: [one_leader_per_term] }
    steps:
      - *boot
      - { recreate: { node: follower, keep: [name, id, disk] }, as: it }
      - *watch
      - kill: servers
      - recover_peers: it
      - start: it
      - until: { leader: it }
      - get: { node: it, key: before }
      - { get: { node: it, key: later }, may_fail: true, measure: V8a-replicates }
  all-move:
    steps:
      - *boot
      - recreate: { node: servers, keep: [name, id, disk], down: 0s..1s }
      - { until: leader, timeout: 45s, may_fail: true, measure: V8b-leader }
      - { assert: { expr: 'nodes.values().all(|n| !n.sealed && n.active != n.ip)' }, may_fail: true, measure: V8b-all-standby }
      - kill: servers
      - recover_peers: servers
      - start: servers
      - measure: V12a-old-data
        may_fail: true
        repeat: { times: 1, steps: [{ until: *whole, timeout: 2m }, { get: { node: leader, key: before } }] }
      - measure: V12a-file-deleted
        may_fail: true
        for_each: { node: servers, as: each, steps: [{ assert: { logged: { node: each, text: raft recovery deleted peers.json } } }] }
