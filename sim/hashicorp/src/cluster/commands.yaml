# The real commands for any product on Raft. docs/runbook.md explains the format.
functions:
  hosts: |
    # Runs a command on a host. Change these two if you reach your hosts otherwise, or do not use systemd.
    on() { ssh "$1" "$(printf '%q ' "${@:2}")"; }
    unit() { on "$1" sudo systemctl "${@:2}" <word.product>; }
  peers: |
    # Writes a peers.json on the host $1, from pairs of an ID and an address. It keeps a copy of the old Raft data.
    write_peers() {
      local host=$1; shift
      on "$host" sudo cp -a "$RAFT_DIR" "$RAFT_DIR.before-recovery.$(date +%s)"
      printf '%s\n' "$@" | jq -Rn --arg port "$RAFT_PORT" \
        '[inputs] | [range(0; length; 2) as $at | {id: .[$at], address: "\(.[$at + 1]):\($port)", non_voter: false}]' |
        on "$host" sudo tee "$RAFT_DIR/peers.json"
      on "$host" sudo chown --reference="$RAFT_DIR" "$RAFT_DIR/peers.json"
    }
    # The lines of `list-peers` at the host $1 for the server at the address $2.
    peer() { peers "$1" | grep -F " $2:"; }
    voters() { peers "$1" | grep -cE ' (leader|follower) +true'; }
verbs:
  start: [unit <host> start]
  stop: [unit <host> stop]
  kill: [unit <host> kill --signal=KILL, unit <host> stop]
  restart: [unit <host> stop, sleep <seconds.down|1>, unit <host> start]
  rename: [by_hand set the name of the node on <host> to <next.name>]
  change_ip: [by_hand move the host at <address> to <next.address> and bind its config to that]
  wipe:
    - on <host> sudo find "$DATA_DIR" -mindepth 1 -not -name node-id -delete
    - { unless: id, run: on <host> sudo rm -f "$DATA_DIR/node-id" }
  recreate: [by_hand replace the host at <address> and keep only <text.keep>]
  destroy: [by_hand delete the host at <address> for good]
  add: [by_hand start a new host with an empty data directory as <new.name> at <new.address>]
  set_config: [by_hand add <text.config> to the config on <host>]
  upgrade: [by_hand install <word.product> <arg.to> on <host> without a restart]
  recover_peers: [list=(), list+=(<id> <address>), 'write_peers <host> "${list[@]}"']
conditions:
  running: [unit <host> is-active]
  leader:
    - { unless: node, run: peers <via> | grep -qw leader }
    - peer <via> <address> | grep -qw leader
  peer: [peer <via> <address>]
  voter: ["peer <via> <address> | grep -qE ' (leader|follower) +true'"]
  voters: ["[[ $(voters <via>) == <arg> ]]"]
