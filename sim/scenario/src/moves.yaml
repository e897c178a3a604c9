# What operators do to the hosts of any system. docs/explore.md explains the format.
- on: host
  weight: 3
  when: &quiet { until: settled }
  steps:
    - recreate: { node: $node, keep: [name|, ip|, id|disk||], down: 1s|1s..15s|15s..2m }
- on: host
  weight: 3
  when: *quiet
  steps:
    - one_of: [[stop: $node], [kill: $node]]
    - maybe: [wait: 1s..15s|15s..2m]
    - maybe: [wipe: $node]
    - maybe: [rename: $node]
    - maybe: [change_ip: $node]
    - start: $node
- on: host
  when: *quiet
  steps: [pause: $node, wait: 1s..15s|15s..2m, resume: $node]
- on: host
  when: *quiet
  steps: [partition: [$node], wait: 1s..15s|15s..2m, heal: all]
