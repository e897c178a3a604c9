name: Recorded N7, five servers lose two
description: >-
  Autopilot removes as many dead voters as `min_quorum` allows.
nomad:
  version: 1.11.3
  servers: 5
  config: { autopilot: { min_quorum: 5 } }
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
        - { until: &whole { all: [{ voters: 5 }, { voter: servers }, { request_ok: servers }] } }
        - put: { node: leader, key: first }
        - wait: 0s..6s
  - { kill: follower, as: one }
  - { kill: follower, as: other }
  - until: { member: { node: [one, other], status: failed, seen_by: leader } }
  - { assert: { voters: 5 }, may_fail: true, measure: N7-min-quorum-5 }
  - set_autopilot: { config: { min_quorum: 4 } }
  - { until: { not: { voters: 5 } }, timeout: 1m, may_fail: true }
  - wait: 12s
  - { assert: { voters: 4 }, may_fail: true, measure: N7-min-quorum-4 }
  - set_autopilot: { config: { min_quorum: 0 } }
  - { until: { voters: 3 }, timeout: 1m, may_fail: true, measure: N7-min-quorum-0 }
expect: { holds: [one_leader_per_term, acked_writes_survive, logs_agree] }
