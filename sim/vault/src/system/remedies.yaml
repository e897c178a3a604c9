# The changes that `fix` tries on Vault. docs/fix.md explains the format.
- say: Unseal the node, and wait for its vote
  at: [start, restart, recreate, add]
  after: [unseal: $node, &whole { until: { all: [{ voter: servers }, autopilot_healthy] }, for: 10s }]
- say: Take one node at a time, and unseal each
  at: [restart]
  instead: [for_each: { node: $nodes, as: each, order: leader_last, steps: [$step_on_each, unseal: each, *whole] }]
- say: Remove the node from Raft and empty it, so that it joins anew
  at: [start]
  before: [{ until: leader, for: 5s }, remove_peer: { node: $node }, wipe: { node: $node, keep: [id] }]
- say: Unseal the sealed nodes
  at: [start_of_steps, end]
  after: [unseal: $sealed, until: leader]
- say: Start the nodes that can return, and unseal them
  at: [start_of_steps]
  before: [start: $stopped, unseal: $stopped, until: leader]
- say: Recover the quorum from a peers.json of the surviving nodes, and unseal them
  risky: true
  at: [start_of_steps, end]
  after:
    - stop: $survivors
    - recover_peers: $survivors
    - start: $survivors
    - unseal: $survivors
    - { until: { request_ok: $survivors }, for: 5s }
- say: Remove the moved nodes from Raft and empty them, so that they join anew
  at: [start_of_steps, end]
  after:
    - for_each:
        node: $moved
        as: each
        steps: [stop: each, { until: leader, for: 5s }, remove_peer: { node: each }, wipe: { node: each, keep: [id] }, start: each, until: { voter: each }]
