name: Give a server a new address
description: Leave first, as gossip lets a name that has left move at once, from 1.7.0. The name, node ID and disk stay.
consul: { version: 2.0.1, servers: 3, clients: 2 }
seeds: 10
steps:
  # Not part of the procedure: the test runs it on a leader and on a follower.
  - one_of: [[{ make_leader: s1 }], [{ make_leader: s2 }]]

  # 1. Begin only when `consul operator raft list-peers` shows three voters and /v1/operator/autopilot/health is healthy.
  - until: { all: [{ voters: 3 }, autopilot_healthy] }

  # 2. Run `consul leave` on the server. Wait until it is out of list-peers and no agent lists it as alive or leaving.
  - leave: s1
  - until: { all: [{ voters: 2 }, { not: { any: [{ member: { name: s1, status: alive, seen_by: any } }, { member: { name: s1, status: leaving, seen_by: any } }] } }] }
    for: 10s

  # 3. Change the address, with `bind_addr`, `advertise_addr` and whatever retry_join resolves. Start the server.
  #    It needs a retry_join of its own, as the leave made it forget its peers.
  - change_ip: s1
  - start: s1

  # 4. When no agent lists it as left any more, run `consul join` on it once. That clears the status `leaving`, in which
  #    a returning server can otherwise stay for good: see ../stuck-leaving.yaml.
  - until: { not: { member: { name: s1, status: left, seen_by: any } } }
  - join: { node: s1, to: [s2, s3] }

  # 5. Wait for its vote, at the new address, before you touch another server.
  - until: { all: [{ voter: s1 }, { voters: 3 }, autopilot_healthy] }
    for: 10s
    measure: promoted
  - assert: { request_ok: all }
expect: pass
variants:
  v1.7.3: { consul: { version: 1.7.3 } }
  v1.18.2: { consul: { version: 1.18.2 } }
