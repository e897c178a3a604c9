name: After a cold start one server leads and the others say that none does
source: hashicorp/consul#1271, hashicorp/serf#333
assumes:
  - The release is 0.5.2, which was current at the time of the report.
  - The servers were joined by hand and have no retry_join, so that Serf's snapshot is all that they go by.
consul: { version: 0.5.2, servers: 3 }
seeds: 20
aftermath: false
invariants: { quorum_kept: off }   # the outage is deliberate
steps:
  - set_config: { node: servers, config: { retry_join: [] } }
  - &down
    for_each: { node: servers, as: it, steps: [{ kill: it }, { wait: 10s..15s }] }
  - &up
    for_each: { node: servers, as: it, steps: [{ start: it }, { wait: 3s..10s }] }
  - wait: 5m
expect: { violates: [members_converge, requests_succeed], share: 90%..100%, holds: [leader_available] }
variants:
  newest:
    consul: { version: 2.0.1 }
    expect: { violates: [members_converge, requests_succeed], share: 90%..100% }
  joined-by-hand:
    steps:
      - set_config: { node: servers, config: { retry_join: [] } }
      - *down
      - *up
      - join: { node: s3, to: [s1, s2] }
      - wait: 5m
    expect: pass
  retry-join:
    steps: [*down, *up, { wait: 5m }]
    expect: pass
