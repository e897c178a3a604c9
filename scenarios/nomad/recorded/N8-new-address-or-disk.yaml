name: Recorded N8 and N9, servers return with a new address or an empty disk
description: >-
  One follower moves in the base, N8a. All servers move in N8b, and N8c recovers them. A follower is wiped in N9.
nomad:
  version: 1.11.3
  servers: 3
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 5
invariants:
  leader_available: off
  requests_succeed: off
  members_converge: off
  voters_match: off
  lookup_matches_members: off
steps:
  - &boot
    name: boot as recorded
    repeat:
      times: 1
      steps:
        - start: servers
        - { until: &whole { all: [{ voters: 3 }, { voter: servers }, { request_ok: servers }] } }
        - put: { node: leader, key: first }
        - wait: 3s..11s
  - { kill: follower, as: it }
  - change_ip: it
  - wait: 1s
  - start: it
  - { until: { voter: it }, timeout: 5m, may_fail: true, measure: N8a-voter }
  - { assert: { logged: { node: servers, text: Conflicting address } }, may_fail: true, measure: N8a-conflict }
  - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: N8a-deposed }
expect: { holds: [one_leader_per_term, acked_writes_survive, logs_agree] }
variants:
  N8b:
    steps:
      - start: servers
      - until: *whole
      - put: { node: leader, key: first }
      - wait: 0s..6s
      - kill: servers
      - change_ip: servers
      - wait: 1s
      - start: servers
      - { until: { expr: 'nodes.values().some(|n| n.raft.state == "leader")' }, timeout: 45s, may_fail: true, measure: N8b-leader }
      - { assert: { member: { node: servers, status: alive } }, may_fail: true, measure: N8b-all-alive }
      - { put: { node: s1 }, may_fail: true, measure: N8b-write }
      - kill: servers
      - recover_peers: servers
      - start: servers
      - may_fail: true
        measure: N8c-leader-and-data
        repeat:
          times: 1
          steps:
            - { until: leader, timeout: 1m }
            - get: { node: leader, key: first }
  N9:
    steps:
      - *boot
      - { kill: follower, as: it }
      - wipe: it
      - wait: 1s
      - start: it
      - { until: { voter: it }, timeout: 5m, may_fail: true, measure: N9-voter }
      - { put: { node: it }, may_fail: true, measure: N9-write }
      - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: N9-deposed }
