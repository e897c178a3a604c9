name: Roll Consul's clients
description: A client's data is an `emptyDir`, so each new pod has its node's name and a new ID. It must have left first.
consul: { version: 1.21.5, clients: 4 }
kubernetes: { version: 1.34 }
seeds: 20
steps:
  - rollout_restart: clients
  - { until: rolled_out, measure: rollout }
expect: pass
variants:
  without-a-leave:
    consul: { client_config: { leave_on_terminate: false } }
    aftermath: false
    steps:
      - rollout_restart: clients
      - wait: 10m
    expect: { violates: [members_converge], share: 50%..100% }
