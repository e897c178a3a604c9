name: Recover from a lost quorum
description: Two of three servers are gone for good. The survivor restarts alone from a peers.json, and the cluster is grown again.
assumes: [The survivor had received every acknowledged write. The variant `survivor-behind` shows what happens if not.]
nomad: { version: 1.11.3, servers: 3 }
seeds: 10
steps:
  # The disaster.
  - put: { node: s1, key: precious }
  - wait: 1s
  - destroy: [s1, s2]
  - wait: 2m..5m
  - &recover
    repeat:
      times: 1
      steps:
        # 1. Make sure that the lost servers can never start again. If their disks can come back, start those instead.
        # 2. Stop the survivor without a leave, and copy its data directory.
        - stop: s3
        # 3. Write server/raft/peers.json with the survivor alone: [{"id": "ID", "address": "IP:4647", "non_voter": false}].
        #    The ID is in server/node-id. Keep peers.info, or Nomad deletes peers.json unread. Start the server.
        - recover_peers: s3
        - start: s3
        # 4. Wait until `nomad operator raft list-peers` shows it as the leader, and it takes a write.
        - until: { all: [{ leader: s3 }, { request_ok: s3 }] }
          for: 10s
          measure: writable
        # 5. Add empty servers with new names and addresses, one at a time. Wait for each one's vote.
        #    Never give them `bootstrap_expect = 1`, with which an empty server starts a cluster of its own.
        - repeat:
            times: 2
            steps:
              - add: { servers: 1 }
                as: new
              - until: { all: [{ voter: new }, autopilot_healthy] }
                for: 10s
        # 6. Check that every server answers, for example with `nomad node status -address=...`.
        - until: { all: [{ voters: 3 }, { request_ok: all }] }
  - get: { node: s3, key: precious }
# The outage itself breaks quorum_kept and leader_available. `settles` and `follow_up` show that the cluster is whole again.
expect:
  violates: [quorum_kept, leader_available]
  share: 100%..100%
  holds: [acked_writes_survive, one_leader_per_term, leader_in_lookup, lookup_matches_members, no_flapping, settles, follow_up]
variants:
  v1.7.7: { nomad: { version: 1.7.7 } }
  v2.0.5: { nomad: { version: 2.0.5 } }
  survivor-behind:
    assumes: [The survivor was cut off when the last write was acknowledged.]
    steps:
      - make_leader: s1
      - wait: 1s
      - partition: [s3]
      - put: { node: s1, key: precious }
      - wait: 1s
      - destroy: [s1, s2]
      - heal: all
      - wait: 2m..5m
      - *recover
    expect: { violates: [acked_writes_survive], share: 90%..100%, holds: [settles, follow_up] }
