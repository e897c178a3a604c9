name: Recorded N11, all servers restart in turn with no wait between them
description: >-
  They get SIGTERM in N11a, and then leave in N11b. The counts of elections include the boot and all that came before.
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
  - for_each: { node: servers, as: it, steps: [{ stop: it }, { wait: 1s }, { start: it }] }
  - { until: *whole, timeout: 75s, may_fail: true, measure: N11a-whole }
  - { assert: leader, may_fail: true, measure: N11a-leader }
  - { put: { node: s1 }, may_fail: true, measure: N11a-write }
  - { assert: { leader_changes: { at_least: 2, at_most: 2 } }, may_fail: true, measure: N11a-elections-1 }
  - { assert: { leader_changes: { at_least: 3, at_most: 3 } }, may_fail: true, measure: N11a-elections-2 }
  - parallel:
      - - for_each: { node: servers, as: it, steps: [{ leave: it }, { wait: 1s }, { start: it }] }
        - { until: *whole, timeout: 75s, may_fail: true, measure: N11b-whole }
        - { assert: leader, may_fail: true, measure: N11b-leader }
        - { put: { node: s1 }, may_fail: true, measure: N11b-write }
        - kill: servers   # not recorded: it tells the branches below to count
      # One of these applies, by the number of elections so far.
      - - may_fail: true
          repeat:
            times: 1
            steps:
              - { until: { leader_changes: { at_least: 2, at_most: 2 } }, timeout: 1ms }
              - until: &over { expr: 'nodes.values().all(|n| !n.running)' }
              - { assert: { leader_changes: { at_least: 4, at_most: 4 } }, may_fail: true, measure: N11b-elections-2 }
              - { assert: { leader_changes: { at_least: 5, at_most: 5 } }, may_fail: true, measure: N11b-elections-3 }
      - - may_fail: true
          repeat:
            times: 1
            steps:
              - { until: { leader_changes: { at_least: 3, at_most: 3 } }, timeout: 1ms }
              - until: *over
              - { assert: { leader_changes: { at_least: 5, at_most: 5 } }, may_fail: true, measure: N11b-elections-2 }
              - { assert: { leader_changes: { at_least: 6, at_most: 6 } }, may_fail: true, measure: N11b-elections-3 }
      - - may_fail: true
          repeat:
            times: 1
            steps:
              - { until: { leader_changes: { at_least: 4, at_most: 4 } }, timeout: 1ms }
              - until: *over
              - { assert: { leader_changes: { at_least: 6, at_most: 6 } }, may_fail: true, measure: N11b-elections-2 }
              - { assert: { leader_changes: { at_least: 7, at_most: 7 } }, may_fail: true, measure: N11b-elections-3 }
      - - may_fail: true
          repeat:
            times: 1
            steps:
              - { until: { leader_changes: { at_least: 5, at_most: 5 } }, timeout: 1ms }
              - until: *over
              - { assert: { leader_changes: { at_least: 7, at_most: 7 } }, may_fail: true, measure: N11b-elections-2 }
              - { assert: { leader_changes: { at_least: 8, at_most: 8 } }, may_fail: true, measure: N11b-elections-3 }
expect: { holds: [one_leader_per_term] }
