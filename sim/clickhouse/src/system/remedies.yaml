# The changes that `fix` tries on an installation. docs/fix.md explains the format.
- say: Wait until the change has been carried out
  at: [apply, scale, delete_pod, restart, upgrade, rollout_restart]
  after: [&done { until: { all: [{ reconcile: Completed }, { ready: hosts }] }, timeout: 1h }]
- say: Give each new host a fresh pod once its cluster is published
  at: [apply, scale]
  after: [{ until: { ready: new_hosts }, timeout: 1h }, delete_pod: new_hosts, until: { ready: new_hosts }]
- say: Let the operator finish first, and the kubelets bring every host its config
  at: [sql, apply, scale, delete_pod, restart, upgrade]
  before: [*done, wait: $duration]
- say: Delete the StatefulSet first, and have a pass restore the schema
  at: [delete_volume]
  before: [delete_statefulset: $node]
  after: [wait: 1m, apply: { spec: { taskID: restore } }, *done]
- say: Start another pass
  at: [delete_statefulset, end]
  after: [wait: 1m, apply: { spec: { taskID: again } }, *done]
- say: Give the hosts whose tables did not load fresh pods
  at: [end]
  after: [for_each: { node: $broken, as: each, steps: [delete_pod: each, until: { ready: each }] }]
- say: Take one host at a time
  at: [restart, delete_pod]
  instead:
    - for_each: { node: $nodes, as: each, steps: [$step_on_each, { until: { ready: each }, for: $duration }] }
