name: Lowering `server.replicas` from 5 to 3 stops three servers at once
description: >-
  The chart's pod template has a checksum of the config, which has the count. So the controller removes two servers and
  restarts a third, all in one pass.
consul: { version: 1.21.5, servers: 5 }
kubernetes: { version: 1.34 }
seeds: 200
aftermath: false
steps:
  - &shrink
    apply: { spec: { replicas: 3, template: { metadata: { annotations: { checksum: three } } } } }
  - wait: 5m
expect: { violates: [quorum_kept, leader_available] }
variants:
  three-stop-at-once:
    seeds: 20
    steps: [*shrink, until: { expr: "s3.pod.terminating && s4.pod.terminating && s5.pod.terminating" }]
    expect: { holds: [acked_writes_survive] }
  one-at-a-time:
    seeds: 20
    aftermath: true
    steps:
      - scale: 4
      - until: { all: [rolled_out, { voters: 4 }] }
      - scale: 3
      - until: { all: [rolled_out, { voters: 3 }] }
      # The new template reaches no pod yet. Lower the partition as in consul-upgrade.yaml.
      - apply:
          spec:
            template: { metadata: { annotations: { checksum: three } } }
            updateStrategy: { rollingUpdate: { partition: 3 } }
    expect: pass
