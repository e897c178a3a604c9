name: Recorded 4f, two clients share a node ID
description: >-
  The clients ignore each other, yet the servers list both. The catalog has room for one.
consul:
  version: 1.7.3
  servers: 3
  clients: 2
  config: { retry_join: [10.0.0.1, 10.0.0.2, 10.0.0.3] }
  node_config: { c1: { node_id: &id 00000000-0000-0000-0000-000000000101 } }
network: { latency: 0.02ms..0.2ms }
begin: stopped
aftermath: false
seeds: 20
invariants:
  catalog_matches_agents: off   # two agents fight over one entry, which would keep the run open for an hour
steps:
  - name: boot as recorded
    repeat:
      times: 1
      steps:
        - for_each: { node: servers, as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: leader
        - wait: 0s..250ms   # the recording polled
        - for_each: { node: clients, as: next, steps: [{ start: next }, { wait: 30ms }] }
        - until: { registered: clients }
        - wait: 12s..12500ms
  - add: { clients: 1, config: { node_name: c9, node_id: *id } }
  - wait: 45s
  - assert:
      all:
        - member: { node: [c1, c3], status: alive, seen_by: servers }
        - expr: 'nodes.values().some(|n| n.catalog.filter(|e| e.id == c1.id).len() == 1)'
    may_fail: true
    measure: 4f
expect: { violates: [members_converge, no_flapping], share: 90%..100% }
