
# What operators do to clients. It follows the moves on servers, and uses their anchors.
- on: cluster
  steps:
    - add: { clients: 1, cluster: $cluster }
- { on: client, steps: *leave-and-return }
- { on: client, steps: *stop-and-return }
- { on: client, steps: *recreate }
- { on: client, steps: *restart }
- { on: client, steps: *interrupt }
- { on: client, steps: *reuse }
