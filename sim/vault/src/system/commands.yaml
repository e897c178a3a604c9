# Vault's own commands. docs/runbook.md explains the format.
functions:
  product: |
    DATA_DIR=${DATA_DIR:-/opt/vault/data} RAFT_PORT=8201 SCHEME=${SCHEME:-https}
    RAFT_DIR=$DATA_DIR/raft
    # These run here, with your VAULT_TOKEN. In Kubernetes, `on` runs them in the pod, where you must have logged in.
    cli() {
      if declare -F unit >/dev/null; then VAULT_ADDR=$SCHEME://$1:8200 vault "${@:2}"; else on "$1" vault "${@:2}"; fi
    }
    peers() { cli "$1" operator raft list-peers; }
    health() { cli "$1" operator raft autopilot state -format=json; }
    is_sealed() { [[ $(cli "$1" status -format=json | jq .sealed) == "$2" ]]; }
    # It asks for each key, unless UNSEAL_KEYS has them.
    unseal() {
      local node=$1 key
      check() { is_sealed "$node" true || is_sealed "$node" false; }
      await 60 0
      for key in ${UNSEAL_KEYS-}; do is_sealed "$node" false || cli "$node" operator unseal "$key"; done
      until [[ ${UNSEAL_KEYS-} ]] || is_sealed "$node" false; do cli "$node" operator unseal </dev/tty; done
    }
verbs:
  init: [cli <host> operator init]
  unseal: [unseal <host>]
  seal: [cli <host> operator seal]
  step_down: [cli <host> operator step-down]
  join: ['cli <host> operator raft join "$SCHEME"://<to.address>:8200']
  remove_peer:
    - cli <via> operator raft remove-peer -- <ran.id>
    - cli <via> operator raft remove-peer -- <arg.name>
  set_autopilot:
    - list=()
    - list+=(-min-quorum=<arg.config.min_quorum>)
    - list+=(-cleanup-dead-servers=<arg.config.cleanup_dead_servers>)
    - list+=(-dead-server-last-contact-threshold=<arg.config.dead_server_last_contact_threshold>)
    - list+=(-server-stabilization-time=<arg.config.server_stabilization_time>)
    - list+=(-last-contact-threshold=<arg.config.last_contact_threshold>)
    - list+=(-max-trailing-logs=<arg.config.max_trailing_logs>)
    - 'cli <via> operator raft autopilot set-config "${list[@]}"'
  save_snapshot: [cli <host> operator raft snapshot save backup.snap]
  restore_snapshot: [cli <host> operator raft snapshot restore -force backup.snap]
conditions:
  sealed: [is_sealed <host> true]
  request_ok: [cli <host> token lookup]
  autopilot_healthy: ["health <via> | jq -e .Healthy"]
  failure_tolerance: ["health <via> | jq -e --argjson least <arg> '.FailureTolerance >= $least'"]
