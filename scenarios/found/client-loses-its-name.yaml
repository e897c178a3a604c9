name: "Confirmed on 1.7.3: a client that returns at once at a new address stays failed"
description: >-
  The others still list its name at the old address. It loses the vote on the name conflict, and its Serf shuts down
  while the process runs on.
consul: { version: 2.0.1, servers: 3, clients: 1 }
seeds: 40
steps:
  - kill: c1
  - change_ip: c1
  - start: c1
expect: { violates: [members_converge] }
