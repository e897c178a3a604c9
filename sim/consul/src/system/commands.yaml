# Consul's own commands. docs/runbook.md explains the format.
functions:
  product: |
    DATA_DIR=${DATA_DIR:-/opt/consul} RAFT_PORT=8300
    RAFT_DIR=$DATA_DIR/raft
    # With ACLs or TLS, give `cli` and `health` a token and the certificates.
    cli() { on "$1" consul "${@:2}"; }
    health() { on "$1" sh -c 'curl -s "${CONSUL_HTTP_ADDR:-127.0.0.1:8500}/v1/operator/autopilot/health"'; }
    peers() { cli "$1" operator raft list-peers; }
    status_of() { cli "$1" members | NAME=$2 awk '$1 == ENVIRON["NAME"] { s = $3 } END { print s ? s : "unknown" }'; }
verbs:
  leave: [cli <host> leave]
  join: [list=(), list+=(<to.address>), 'cli <host> join "${list[@]}"']
  force_leave:
    - cli <via> force-leave -prune=<arg.prune|false> -- <ran.name>
    - cli <via> force-leave -prune=<arg.prune|false> -- <arg.name>
  remove_peer:
    - cli <via> operator raft remove-peer -id=<ran.id>
    - { when: name, run: by_hand remove the peer <arg.name> }
  make_leader: ["peer <via> <address> | grep -qw leader || cli <via> operator raft transfer-leader -id=<id>"]
  put: [cli <host> kv put -- <arg.key|churnsim> <arg.value|1>]
  get: [cli <host> kv get -- <arg.key|churnsim>]
  keyring:
    - cli <via> keyring -install <arg.install>
    - cli <via> keyring -use <arg.use>
    - cli <via> keyring -remove <arg.remove>
  save_snapshot: [cli <host> snapshot save backup.snap, on <host> cat backup.snap > backup.snap]
  restore_snapshot: [on <host> tee backup.snap < backup.snap > /dev/null, cli <host> snapshot restore backup.snap]
conditions:
  request_ok: [cli <host> operator autopilot get-config]
  registered: ["cli <via> catalog nodes | awk '{ print $1 }' | grep -qxF -- <name>"]
