name: Recorded N13, a follower leaves, moves, and leaves again
description: >-
  The recording joined two servers every 2 s to refresh a gauge of memberlist. A scenario cannot read that gauge.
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
        - wait: 0s..6s
  - { leave: follower, as: it }
  - change_ip: it
  - wait: 1s
  - start: it
  - until: { peer: it }
  - { assert: { logged: { node: servers, text: Conflicting address } }, may_fail: true, measure: N13a-conflict }
  - wait: 3s
  - leave: it
  - repeat: { times: 45, steps: [{ join: { node: leader, to: followers } }, { wait: 2s }] }
  - { assert: { member: { node: it, status: left, seen_by: leader } }, may_fail: true, measure: N13b-still-left }
expect: { holds: [one_leader_per_term, acked_writes_survive, logs_agree] }
