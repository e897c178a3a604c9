# The changes that `fix` tries on agents that gossip. docs/fix.md explains the format.
- { say: "Have the agent leave, and not just stop", at: [stop], verb: leave }
- { say: Have the agent leave first, at: [destroy, recreate, restart], before: [leave: $node] }
- say: Have one server at a time leave first, the leader last
  at: [destroy]
  instead:
    - for_each:
        node: $nodes
        as: each
        order: leader_last
        steps: [{ until: { all: [{ voter: servers }, autopilot_healthy] }, for: 10s }, leave: each, $step_on_each]
- say: Force the old member to leave
  at: [destroy]
  after: [&failed { until: { not: { member: { node: $node, status: alive, seen_by: any } } } }, force_leave: { node: $node }]
- say: Erase the old name from gossip, on each server
  at: [leave, destroy, stop, kill]
  after:
    - &gone { until: { not: { member: { node: $node, status: alive, seen_by: any } } }, for: 10s }
    - &prune
      for_each:
        node: servers
        as: peer
        steps: [{ force_leave: { node: $node, prune: true, via: peer }, may_fail: true }]
- say: Have the agent leave first, and erase its name from gossip
  at: [recreate]
  before: [leave: $node, *gone, *prune]
- say: Rotate the key with `keyring` first, as the keyring on disk wins over the config
  at: [set_config]
  before:
    - keyring: { install: $new_key }
    - keyring: { use: $new_key }
    - { keyring: { remove: $old_key }, may_fail: true }
  with: &keys
    new_key: [step.config.encrypt, step.config.server.encrypt]
    old_key: [block.config.encrypt, block.config.server.encrypt]
- say: Install and use the key with `keyring` first, as the keyring on disk wins over the config
  at: [set_config]
  before: [keyring: { install: $new_key }, keyring: { use: $new_key }]
  with: *keys
  without: old_key
- say: Force the dead members to leave
  at: [start_of_steps, end]
  after: [until: leader, force_leave: { node: $dead_peers }]
- say: Join all agents to the servers by hand
  at: [start_of_steps, end]
  after: [join: { node: all, to: servers }]
