# The real commands for an installation. docs/runbook.md explains the format.
functions:
  clickhouse: |
    # Add --user and --password if the default user will not do.
    sql() { kubectl exec -i "$1" -- clickhouse-client --multiquery "${@:2}"; }
    has_status() { [[ $(kubectl get chi <word.installation> -o 'jsonpath={.status.status}') == "$1" ]]; }
    # The status stays as it was for some seconds after a change.
    changed() { sleep 10; }
    layout() {
      kubectl get chi <word.installation> -o json |
        jq --arg key "$1" --argjson count "$2" --arg name "$3" \
          '(.spec.configuration.clusters[] | select($name == "" or .name == $name)).layout[$key] = $count' |
        kubectl apply -f -
    }
verbs:
  apply:
    - kubectl apply -f <arg>
    - kubectl patch chi <word.installation> --type merge -p <map>
    - changed
  scale:
    - layout replicasCount <arg.replicas> <arg.cluster|>
    - layout shardsCount <arg.shards> <arg.cluster|>
    - changed
  sql:
    - sql <pod> --query <arg.query>
    - { when: file, run: "by_hand run the migrations in <arg.file> on <pod>" }
  delete_statefulset: [kubectl delete statefulset <name> --wait=false]
  rollout_restart: [kubectl rollout restart statefulset <name>]
  delete_installation: [kubectl delete chi <word.installation>]
  upgrade: [by_hand upgrade the operator to <arg.to>]
conditions:
  reconcile: [has_status <arg>]
  rolled_out: [has_status Completed]
  query_ok: [sql <pod> --query <arg.query>]
  ready: [is_ready <pod>, kubectl get pods -l clickhouse.altinity.com/ready=yes -o name | grep -qxF pod/<pod>]
