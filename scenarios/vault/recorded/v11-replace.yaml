name: Recorded V11 and V12b, three nodes are replaced without remove-peer
description: >-
  The active node goes last. V6 is taken from the first replacement.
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
        - until: { all: [{ voter: servers }, { expr: 'nodes.values().all(|n| n.active != "" && n.active == s1.active)' }] }
          timeout: 1m
        - wait: 1s..4s
  # s1 was initialised, and so is the active node.
  - wait: 0s..3s
  - { add: { servers: 1 }, as: new }
  - { until: { voter: new }, timeout: 1m, may_fail: true, measure: V6-voter }
  - &poll
    wait: 10ms..400ms   # the recording polled
  - kill: s2
  - { put: leader, may_fail: true, measure: V11-write-1 }
  - { assert: { voters: 4 }, may_fail: true, measure: V11-four-voters }
  - &next
    name: start the next node, and await its vote
    repeat: { times: 1, steps: [{ wait: 0s..3s }, { add: { servers: 1 }, as: new }, { until: { voter: new } }, *poll] }
  - kill: s3
  - { put: leader, may_fail: true, measure: V11-write-2 }
  - { assert: { voters: 5 }, may_fail: true, measure: V11-five-voters }
  - *next
  - kill: s1
  - { until: leader, timeout: 35s, may_fail: true, measure: V11-leader-after-3 }
  # V12b
  - destroy: [s1, s2, s3]   # so that `servers` means the new nodes
  - kill: servers
  - recover_peers: servers
  - start: servers
  - measure: V12b-old-data
    may_fail: true
    repeat: { times: 1, steps: [{ until: { all: [{ voter: servers }, { expr: '[s4, s5, s6].all(|n| n.active != "" && n.active == s4.active)' }] }, timeout: 2m }, { get: { node: leader, key: before } }] }
  - measure: V12b-file-deleted
    may_fail: true
    for_each: { node: servers, as: each, steps: [{ assert: { logged: { node: each, text: raft recovery deleted peers.json } } }] }
