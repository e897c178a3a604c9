name: "Confirmed on 1.7.3: a server renamed with its node ID kept cannot keep its vote"
description: >-
  The fix of 2.0.1 guards the lookup map, and does nothing for the Raft peers. See ../consul/rename-keeping-id.yaml.
consul: { version: 2.0.1, servers: 3, clients: 2 }
aftermath: false
seeds: 10
steps:
  - stop: s2
  - rename: s2
  - start: s2
  - wait: 10m
expect: { violates: [voters_match] }
