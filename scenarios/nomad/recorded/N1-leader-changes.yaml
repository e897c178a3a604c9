name: Recorded N1, N2, N3 and N6, a cluster boots, changes its leader and grows
description: >-
  The experiments share one cluster, in the recorded order. An agent exits with status 0 if its leave takes under 5 s.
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
        - { until: &whole { all: [{ voters: 3 }, { voter: servers }, { request_ok: servers }] }, timeout: 75s, may_fail: true, measure: N1-boot }
        - put: { node: leader, key: first }
        - wait: 0s..6s
  - may_fail: true
    measure: N2-new-leader
    repeat:
      times: 4
      steps:
        - { kill: leader, as: old }
        - { until: leader, timeout: 30s }
        - until: { request_ok: followers }
        - put: { node: follower }
        - start: old
        - until: *whole
        - wait: 500ms..1500ms
  - may_fail: true
    measure: N3a-new-leader
    repeat:
      times: 2
      steps:
        - { stop: leader, as: old }
        - { until: leader, timeout: 30s }
        - until: { request_ok: followers }
        - put: { node: follower }
        - start: old
        - until: *whole
        - wait: 500ms..1500ms
  - may_fail: true
    measure: N3c-named-server-leads
    repeat:
      times: 2
      steps:
        - { make_leader: follower, as: named }
        - { until: { leader: named }, timeout: 5s }
        - wait: 1s
  - { get: { node: leader, key: first }, as: it }   # only to name the leader
  - parallel:
      - - { leave: it, timeout: 4999ms, may_fail: true, measure: N3b-exit-0 }
      - # Without a transfer, nobody stands before the heartbeat timeout of 1 s.
        - { until: &succeeded { all: [leader, { not: { leader: it } }] }, timeout: 800ms, may_fail: true, measure: N3b-transferred }
        - { until: *succeeded, timeout: 30s, may_fail: true, measure: N3b-new-leader }
  - { assert: { all: [{ voters: 2 }, { not: { peer: it } }] }, may_fail: true, measure: N3b-two-peers }
  - wait: 1s..11s
  - { get: { node: leader, key: first }, as: boss }   # only to name the leader
  - start: it
  - parallel:
      - - { until: { voter: it }, timeout: 2m, may_fail: true, measure: N3b-voter-again }
      - - until: { any: [{ voter: it }, { not: { leader: boss } }] }
        - { assert: { leader: boss }, may_fail: true, measure: N3b-no-election }
  - may_fail: true
    measure: N6-voter
    repeat:
      times: 2
      steps:
        - wait: 0s..6s
        - { add: { servers: 1 }, as: new }
        - { until: { voter: new }, timeout: 2m }
expect: { holds: [one_leader_per_term, acked_writes_survive, logs_agree] }
