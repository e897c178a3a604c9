name: Recover from a lost quorum
description: Two of three nodes are gone for good. The survivor restarts alone from a peers.json, and the cluster is grown again.
assumes: [The survivor had received every acknowledged write. The variant `survivor-behind` shows what happens if not.]
vault: { version: 2.0.1, servers: 3 }
seeds: 10
steps:
  - &disaster
    repeat:
      times: 1
      steps:
        - one_of: [[{ make_leader: s1 }], [{ make_leader: s3 }]]
        - put: { node: leader, key: precious }
        - wait: 1s
        - destroy: [s1, s2]
        - wait: 2m..5m
  - &recover
    repeat:
      times: 1
      steps:
        # 1. Make sure that the lost nodes can never start again. If their disks can come back, start those instead.
        # 2. Stop the survivor, and copy its data directory.
        - stop: s3
        # 3. Write raft/peers.json in that directory, with the survivor alone, and start it:
        #    [{"id": "ID", "address": "HOST:8201", "non_voter": false}]
        #    With Shamir keys, run `vault operator unseal`. The file is read only then.
        - recover_peers: s3
        - start: s3
  # 4. Wait until `vault status` shows it as active, and it takes a write.
  - &active
    until: { all: [{ leader: s3 }, { request_ok: s3 }] }
    for: 10s
    measure: writable
  # 5. Add empty nodes with new IDs and addresses, one at a time. Unseal each if need be, and wait until
  #    `vault operator raft list-peers` shows its vote.
  - &grow
    repeat:
      times: 2
      steps:
        - { add: { servers: 1 }, as: new }
        - &promoted
          until: { all: [{ voter: new }, autopilot_healthy] }
          for: 10s
  # 6. Read a recent secret through each node.
  - &read
    get: { node: servers, key: precious }
# The outage itself breaks quorum_kept and leader_available. `settles` and `follow_up` show that the cluster is whole again.
expect:
  violates: [quorum_kept, leader_available]
  share: 100%
  holds: [acked_writes_survive, one_leader_per_term, logs_agree, no_flapping, settles, follow_up]
variants:
  v1.15.6: { vault: { version: 1.15.6 } }
  v1.19.0: { vault: { version: 1.19.0 } }
  shamir:
    vault: { seal: shamir }
    steps:
      - *disaster
      - *recover
      - unseal: s3
      - *active
      - repeat: { times: 2, steps: [{ add: { servers: 1 }, as: new }, { unseal: new }, *promoted] }
      - *read
  survivor-behind:
    assumes: [The survivor was cut off when the last write was acknowledged.]
    steps:
      - make_leader: s1
      - partition: [s3]
      - put: { node: s1, key: precious }
      - destroy: [s1, s2]
      - heal: all
      - wait: 2m..5m
      - *recover
      - *active
      - *grow
    expect: { violates: [acked_writes_survive], share: 100%, holds: [settles, follow_up] }
