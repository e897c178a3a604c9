# The changes that `fix` tries on any product on Raft. docs/fix.md explains the format.
- say: Wait until every server votes
  at: &returns [start, restart, recreate, add, unseal, join]
  after: [until: { voter: servers }]
- say: Wait until every server votes, and the cluster has stayed healthy for a while
  at: *returns
  after: [&whole { until: { all: [{ voter: servers }, { request_ok: servers }, autopilot_healthy] }, for: 10s }]
- say: Go on only when the cluster can spare a server
  at: [stop, leave, restart, recreate, destroy]
  before: [{ until: { all: [{ failure_tolerance: 1 }, autopilot_healthy] }, for: 10s }]
- say: Wait until the old server is out of Raft
  at: [destroy, leave]
  after: [until: { all: [leader, { not: { peer: $node } }] }]
- say: Remove the old server from Raft
  at: [destroy, stop, kill]
  after: [&writable { until: leader, for: 5s }, remove_peer: { node: $node }]
- say: Remove the old server from Raft before it is replaced
  at: [recreate, destroy]
  before: [stop: $node, *writable, remove_peer: { node: $node }]
- say: Add the new server before the old one goes
  at: [destroy]
  follows: add
  before: [*whole]
- say: Take one server at a time, the leader last
  at: [restart, recreate]
  instead: [for_each: { node: $nodes, as: each, order: leader_last, steps: [$step_on_each, *whole] }]
- say: Take one server at a time through these steps, the leader last
  at: [stop, leave]
  instead: [for_each: { node: $nodes, as: each, order: leader_last, steps: [$step_on_each, $sequel_on_each, *whole] }]
- say: Remove one server at a time from Raft, the leader last
  at: [destroy]
  instead:
    - for_each:
        node: $nodes
        as: each
        order: leader_last
        steps: [*whole, $step_on_each, *writable, { remove_peer: { node: each }, may_fail: true }]
- say: Keep autopilot from removing a server that is only down, with `min_quorum`. The setting stays
  at: [start_of_steps]
  before: [set_autopilot: { config: { min_quorum: $servers_before } }]
- say: Join it to the others by hand
  at: [start, recreate, add]
  after: [join: { node: $node, to: servers }]
- say: Start the servers that can return
  at: [start_of_steps]
  before: [start: $stopped, until: leader]
- say: Remove the dead servers from Raft
  at: [start_of_steps, end]
  after: [*writable, remove_peer: { node: $dead_peers }]
- say: Recover the quorum from a peers.json of the surviving servers
  risky: true
  at: [start_of_steps, end]
  after: [stop: $survivors, recover_peers: $survivors, start: $survivors, { until: { request_ok: $survivors }, for: 5s }]
