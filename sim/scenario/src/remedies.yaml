# The changes that `fix` tries on any system. docs/fix.md explains the format.
- { say: Wait longer, at: [wait], instead: [wait: $duration] }
- say: Wait before going on
  at: [start, restart, recreate, destroy, stop, leave, add, apply, scale, delete_pod, drain, evict, unseal, join, remove_peer]
  after: [wait: $duration]
- { say: Take one node at a time, at: [for_each], set: { batch: 1 } }
- { say: Take the leader last, at: [for_each], set: { order: leader_last } }
- say: Take one node at a time, and wait after each
  at: [restart, recreate]
  instead: [for_each: { node: $nodes, as: each, steps: [$step_on_each, wait: $duration] }]
