name: Recorded N4 and N5, a follower is away for a minute
description: >-
  It is cut off in N4, and killed in N5. The first election is that of the boot, so a second one means a deposed leader.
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
  - { get: { node: follower, key: first }, as: it }   # only to name a follower
  - partition: [it]
  - parallel:
      - - wait: 60s
      - - { until: { all: [leader, { not: { peer: it } }] }, timeout: 60s, may_fail: true, measure: N4a-removed }
  - { assert: { member: { node: it, status: left, seen_by: leader } }, may_fail: true, measure: N4a-left }
  - heal: all
  - { until: { all: [{ voter: it }, { member: { node: servers, status: alive } }] }, timeout: 3m, may_fail: true }
  - wait: 2s
  - { assert: { voter: it }, may_fail: true, measure: N4a-voter }
  - { put: { node: it }, may_fail: true, measure: N4a-write }
  - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: N4a-deposed }
expect: { holds: [one_leader_per_term, acked_writes_survive, logs_agree] }
variants:
  N4b:
    nomad: { config: { autopilot: { min_quorum: 3 } } }
    steps:
      - *boot
      - { get: { node: follower, key: first }, as: it }   # only to name a follower
      - partition: [it]
      - parallel:
          - - wait: 60s
          - - { until: { all: [leader, { not: { peer: it } }] }, timeout: 60s, may_fail: true, measure: N4b-removed }
      - { assert: { member: { node: it, status: failed, seen_by: leader } }, may_fail: true, measure: N4b-failed }
      - heal: all
      - { until: { all: [{ voter: it }, { member: { node: servers, status: alive } }] }, timeout: 3m, may_fail: true }
      - wait: 2s
      - { assert: { voter: it }, may_fail: true, measure: N4b-voter }
      - { put: { node: it }, may_fail: true, measure: N4b-write }
      - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: N4b-deposed }
  N5a:
    steps:
      - *boot
      - { kill: follower, as: it }
      - parallel:
          - - wait: 60s
          - - { until: { all: [leader, { not: { peer: it } }] }, timeout: 60s, may_fail: true, measure: N5a-removed }
      - { assert: { member: { node: it, status: left, seen_by: leader } }, may_fail: true, measure: N5a-left }
      - start: it
      - { until: { all: [{ voter: it }, { member: { node: servers, status: alive } }] }, timeout: 3m, may_fail: true }
      - wait: 2s
      - { assert: { voter: it }, may_fail: true, measure: N5a-voter }
      - { put: { node: it }, may_fail: true, measure: N5a-write }
      - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: N5a-deposed }
  N5b:
    nomad: { config: { autopilot: { min_quorum: 3 } } }
    steps:
      - *boot
      - { kill: follower, as: it }
      - parallel:
          - - wait: 60s
          - - { until: { all: [leader, { not: { peer: it } }] }, timeout: 60s, may_fail: true, measure: N5b-removed }
      - { assert: { member: { node: it, status: failed, seen_by: leader } }, may_fail: true, measure: N5b-failed }
      - start: it
      - { until: { all: [{ voter: it }, { member: { node: servers, status: alive } }] }, timeout: 3m, may_fail: true }
      - wait: 2s
      - { assert: { voter: it }, may_fail: true, measure: N5b-voter }
      - { put: { node: it }, may_fail: true, measure: N5b-write }
      - { assert: { leader_changes: { at_least: 2 } }, may_fail: true, measure: N5b-deposed }
