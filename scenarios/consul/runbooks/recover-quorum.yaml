name: Recover from a lost quorum
description: Two of three servers are gone for good. The survivor restarts alone from a peers.json, and the cluster is grown again.
assumes: [The survivor had received every acknowledged write. The variant `survivor-behind` shows what happens if not.]
consul: { version: 2.0.1, servers: 3, clients: 2 }
seeds: 10
steps:
  # The disaster.
  - put: { node: c1, key: precious }
  - wait: 1s
  - destroy: [s1, s2]
  - wait: 2m..5m
  - &recover
    repeat:
      times: 1
      steps:
        # 1. Make sure that the lost servers can never start again. If their disks can come back, start those instead.
        # 2. Stop the survivor without `consul leave`, and copy its data directory.
        - stop: s3
        # 3. Write raft/peers.json with the survivor's node ID and address alone, and start it.
        - recover_peers: s3
        - start: s3
        # 4. Wait until it leads and takes a write.
        - until: { all: [{ leader: s3 }, { request_ok: s3 }] }
          for: 10s
          measure: writable
        # 5. Add empty servers with new names and addresses, one at a time. Wait for each one's vote.
        - repeat:
            times: 2
            steps:
              - add: { servers: 1 }
                as: new
              - until: { all: [{ voter: new }, autopilot_healthy] }
                for: 10s
        # 6. Check the clients. Run `consul join` on any that says "No known Consul servers".
        - until: { all: [{ voters: 3 }, { request_ok: all }, { registered: clients }] }
  - get: { node: c1, key: precious }
# The outage itself breaks quorum_kept and leader_available. `settles` and `follow_up` show that the cluster is whole again.
expect:
  violates: [quorum_kept, leader_available]
  share: 100%..100%
  holds: [acked_writes_survive, one_leader_per_term, leader_in_lookup, lookup_matches_members, no_flapping, settles, follow_up]
variants:
  v1.7.3: { consul: { version: 1.7.3 } }
  v1.18.2: { consul: { version: 1.18.2 } }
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
