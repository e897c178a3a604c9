name: A scenario in format 1
description: It uses every top-level key of that format.
source: hashicorp/consul#8118
assumes: [The file stays as it is.]
consul: { version: 1.7.3, servers: 3, clients: 1, config: agent.hcl }
network: { latency: 0.2ms..2ms, loss: 0% }
begin: settled
aftermath: true
seeds: 4
invariants:
  no_flapping: off
  leader_available: { within: 30s }
  client_runs: { holds: { running: c1 } }
explore: { length: 1..2 }
steps:
  - for_each:
      node: servers
      order: leader_last
      as: it
      steps:
        - restart: { node: it, down: 1s..3s }
        - { until: { all: [{ voters: 3 }, autopilot_healthy] }, for: 10s, timeout: 5m, measure: back }
expect: pass
variants:
  all-down:
    steps: [restart: { node: servers, down: 2m }]
    expect: { violates: [leader_available], share: 100%, holds: [client_runs] }
  stuck:
    steps: [start: s1]
    expect: { holds: [client_runs], stuck: true }
