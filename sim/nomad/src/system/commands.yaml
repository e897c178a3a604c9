# Nomad's own commands. docs/runbook.md explains the format.
functions:
  product: |
    DATA_DIR=${DATA_DIR:-/opt/nomad/data/server} RAFT_PORT=4647
    RAFT_DIR=$DATA_DIR/raft
    # With ACLs or TLS, give `cli` a token and the certificates.
    cli() { on "$1" nomad "${@:2}"; }
    health() { cli "$1" operator api /v1/operator/autopilot/health </dev/null; }
    peers() { cli "$1" operator raft list-peers; }
    status_of() {
      cli "$1" server members | NAME=$2.<word.region> awk '$1 == ENVIRON["NAME"] { s = $4 } END { print s ? s : "unknown" }'
    }
verbs:
  leave: [by_hand make sure that leave_on_interrupt is set on <host>, unit <host> kill --signal=INT]
  join: [list=(), list+=(<to.address>), 'cli <host> server join "${list[@]}"']
  force_leave:
    - { unless: prune, run: cli <via> server force-leave -- <ran.name>.<word.region> }
    - { when: prune, run: cli <via> server force-leave -prune -- <ran.name>.<word.region> }
    - { when: name, run: by_hand force <arg.name> to leave }
  remove_peer:
    - cli <via> operator raft remove-peer -peer-id=<ran.id>
    - { when: name, run: by_hand remove the peer <arg.name> }
  make_leader: ["peer <via> <address> | grep -qw leader || cli <via> operator raft transfer-leadership -peer-id=<id>"]
  keyring:
    - cli <via> operator gossip keyring install <arg.install>
    - cli <via> operator gossip keyring use <arg.use>
    - cli <via> operator gossip keyring remove <arg.remove>
  save_snapshot: [cli <host> operator snapshot save backup.snap, on <host> cat backup.snap > backup.snap]
  restore_snapshot: [on <host> tee backup.snap < backup.snap > /dev/null, cli <host> operator snapshot restore backup.snap]
conditions:
  request_ok: [cli <host> operator autopilot get-config]
