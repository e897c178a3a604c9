# The changes that `fix` tries on a chart's workloads. docs/fix.md explains the format.
- say: Wait until the change is rolled out, and every server votes
  at: [apply, scale, rollout_restart, delete_pod, evict, uncordon, drain]
  after: [&whole { until: { all: [rolled_out, { voter: servers }, autopilot_healthy] }, for: 10s, timeout: 30m }]
- say: Remove one server at a time
  at: [apply, scale]
  before:
    - &shrink
      count_down: [$servers_before, $servers_after]
      steps: [scale: $count, { until: { all: [rolled_out, { voters: $count }, autopilot_healthy] }, for: 10s }]
- say: Hold the rollout back with a partition, and lower that one server at a time
  at: [apply, rollout_restart]
  before: [&hold { apply: { spec: { updateStrategy: { rollingUpdate: { partition: $servers_after } } } } }]
  after:
    - &lower
      count_down: [$servers_after, 0]
      steps: [apply: { spec: { updateStrategy: { rollingUpdate: { partition: $count } } } }, *whole]
- say: Remove one server at a time, and then roll the others one at a time with a partition
  at: [apply]
  before: [*shrink, *hold]
  after: [*lower]
- say: Take one at a time, until every server votes again
  at: [drain, delete_pod, evict]
  instead: [for_each: { node: $nodes, as: each, steps: [$step_on_each, *whole] }]
- say: Unseal the new pod
  at: [drain, delete_pod, evict]
  after: [until: { running: servers }, unseal: servers, *whole]
