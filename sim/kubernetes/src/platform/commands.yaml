# The real commands for pods and nodes. docs/runbook.md explains the format.
functions:
  hosts: |
    # kubectl must be set to the right cluster and namespace. `on` runs a command in a pod.
    on() { kubectl exec -i "$1" -- "${@:2}"; }
    is_ready() { kubectl wait --for=condition=Ready --timeout=0 pod "$1"; }
verbs:
  delete_pod:
    - { unless: force, run: kubectl delete pod <pod> }
    - { when: force, run: kubectl delete pod <pod> --force --grace-period=0 }
  delete_volume:
    - by_hand delete the claims of <pod> with kubectl delete pvc --wait=false
    - kubectl delete pod <pod> --ignore-not-found
  evict: [by_hand evict <pod>]
  drain: [kubectl drain <name> --ignore-daemonsets --delete-emptydir-data]
  cordon: [kubectl cordon <name>]
  uncordon: [kubectl uncordon <name>]
  delete_node: [kubectl delete node <name>]
  mark_out_of_service: [kubectl taint node <name> node.kubernetes.io/out-of-service=nodeshutdown:NoExecute]
  start: null
  stop: null
  kill: null
  restart: null
  recover_peers: null
conditions:
  ready: [is_ready <pod>]
  running: [on <pod> true]
