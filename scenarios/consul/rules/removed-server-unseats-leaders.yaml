name: A server that was removed while cut off keeps unseating leaders
source: hashicorp/raft#524
description: >-
  It returns as a non-voter with a higher term. From 1.13.0 the others refuse its vote without adopting that term, so
  each new leader steps down on its answer.
assumes: [More than four elections in all count as unstable., "The fix, raft 1.3.11, is in Consul 1.13.4."]
consul: { version: 1.13.1, servers: 3, config: { retry_interval: 3s } }
seeds: 20
aftermath: false
steps:
  - partition: [leader]
  - wait: 1m
  - heal: all
  - wait: 15m
  - assert: { leader_changes: { at_most: 4 } }
expect: { violates: [assert], share: 50%..100% }
variants:
  control-fixed: { consul: { version: 1.13.4 }, expect: { holds: [assert] } }
  control-before: { consul: { version: 1.12.5 }, expect: { holds: [assert] } }
