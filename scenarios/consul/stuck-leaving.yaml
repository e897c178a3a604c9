name: A server that comes back stays `leaving` for good
source: hashicorp/consul#13379, hashicorp/serf#662
description: >-
  Autopilot forces a cut-off server to leave. When it returns, one agent hears its join intent but misses its alive
  message, so it still lists it as left, at the newest time. Its next push/pull replays that leave at a later time still,
  and nobody tells the server, which could have refuted it.
consul: { version: 1.7.3, servers: 3, clients: 2 }
seeds: 400
invariants:
  listed_alive: { holds: { member: { node: servers, status: alive } }, within: 5m }
steps:
  - partition: [leader]
    for: 30s
expect: { violates: [listed_alive], share: 0.5%..10% }
variants:
  cleanup-off:
    consul: { config: { autopilot: { cleanup_dead_servers: false } } }
    expect: pass
