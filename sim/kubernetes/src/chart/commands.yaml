# The real commands for a chart's workloads. docs/runbook.md explains the format.
verbs:
  apply:
    - kubectl apply -f <arg>
    - kubectl patch statefulset <word.set> -p <map>
  scale:
    - kubectl scale statefulset <word.set> --replicas <arg>
    - kubectl scale statefulset <word.set> --replicas <arg.replicas>
  rollout_restart:
    - { when: servers, run: kubectl rollout restart statefulset <word.set> }
    - { when: clients, run: kubectl rollout restart daemonset <word.daemon_set> }
conditions:
  rolled_out:
    - kubectl rollout status statefulset <word.set> --timeout=1s
    - kubectl rollout status daemonset <word.daemon_set> --timeout=1s
