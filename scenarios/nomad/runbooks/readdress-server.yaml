name: Give a server a new address
description: Leave first, as gossip lets a name that has left move at once. The name, node ID and disk stay.
nomad: { version: 1.11.3, servers: 3 }
seeds: 10
steps:
  # Not part of the procedure: the test runs it on a leader and on a follower.
  - one_of: [[{ make_leader: s1 }], [{ make_leader: s2 }]]

  # 1. Begin only when `nomad operator raft list-peers` shows three voters and /v1/operator/autopilot/health is healthy.
  #    Move one server at a time. Raft dials the addresses that it has stored, so a majority that moves elects nobody.
  - until: { all: [{ voters: 3 }, autopilot_healthy] }

  # 2. Make the server leave: send it SIGINT, with `leave_on_interrupt = true` in the config that it started with.
  #    Wait until it is out of list-peers and `nomad server members` shows it as left on both other servers.
  - leave: s1
  - until: { all: [{ voters: 2 }, { member: { name: s1, status: left } }] }
    for: 10s

  # 3. Change the address, with `bind_addr`, `advertise` and whatever retry_join resolves. Start the server.
  #    It needs a retry_join of its own, as the leave made it forget its peers.
  - change_ip: s1
  - start: s1

  # 4. Wait for its vote, at the new address, before you touch another server.
  - until: { all: [{ voter: s1 }, { voters: 3 }, autopilot_healthy] }
    for: 10s
    measure: promoted
  - assert: { request_ok: all }
expect: pass
variants:
  v1.7.7: { nomad: { version: 1.7.7 } }
  v2.0.5: { nomad: { version: 2.0.5 } }
