name: Restart and re-address foca nodes
foca: { nodes: 5 }
seeds: 50
steps:
  - for_each:
      node: all
      as: it
      steps:
        - restart: { node: it, down: 0s..20s }
        - recreate: { node: it, keep: [name], down: 0s..20s }
        - until: members_converge
          measure: converge
variants:
  swap:
    steps: [kill: [n1, n2], swap_ips: [n1, n2], wait: 0s..20s, start: [n1, n2]]
  partition:
    steps: [partition: [[n1, n2]], wait: 1m, heal: all]
  partition-without-renewal:
    description: A node that was declared down can come back only under a new identity. Without one, it exits.
    foca: { renew: false }
    steps: [partition: [[n1, n2]], wait: 1m, heal: all, wait: 5m, assert: { running: all }]
    expect: { violates: [assert] }
