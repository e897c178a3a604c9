# The commands of a runbook on any system. docs/runbook.md explains the format.
functions:
  await: |
    # Waits up to $1 seconds for `check` to succeed, and to go on doing so for $2 seconds.
    await() {
      local deadline=$((SECONDS + $1 + $2)) since=
      while ((SECONDS <= deadline)); do
        if check >/dev/null 2>&1; then since=${since:-$SECONDS}; else since=; fi
        if [[ $since ]] && ((SECONDS - since >= $2)); then return 0; fi
        sleep 1
      done
      echo "The check did not succeed in time. Do not go on." >&2
      return 1
    }
  by_hand: |
    # For what no command can do.
    by_hand() { read -r -p "By hand: $*. Then press Enter. " </dev/tty; }
  ask: |
    # For a node that depends on the cluster, such as the leader.
    ask() { read -r -p "$1 = " "$1" </dev/tty; }
verbs:
  wait: [sleep <seconds>]
