name: Upgrade Consul's servers by `server.updatePartition`
description: Each step down replaces one server. The operator waits for its vote, which its readiness does not show.
consul: { version: 1.21.5 }
kubernetes: { version: 1.34 }
seeds: 20
steps:
  - &new-image
    apply:
      spec:
        updateStrategy: { rollingUpdate: { partition: 3 } }
        template: { spec: { containers: [{ name: consul, image: hashicorp/consul:1.22.0 }] } }
  - apply: { spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } }
  - &whole { until: { all: [rolled_out, { voter: servers }, autopilot_healthy] }, for: 10s }
  - assert: { expr: "s3.pod.up_to_date && !s2.pod.up_to_date" }
  - apply: { spec: { updateStrategy: { rollingUpdate: { partition: 1 } } } }
  - *whole
  - apply: { spec: { updateStrategy: { rollingUpdate: { partition: 0 } } } }
  - *whole
expect: pass
variants:
  # A rollout heeds no budget, and looks at no pod below the one that it replaces.
  during-a-lost-node:
    steps:
      - *new-image
      - lose_node: s1
      - apply: { spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } }
      - wait: 5m
      - return_node: n1
    expect: { violates: [quorum_kept], share: 50%..100% }
