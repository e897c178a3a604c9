name: Restore from a snapshot
description: All servers are lost with their disks. A fresh cluster of the same release takes the last snapshot.
assumes: [Nothing that matters was written after the snapshot.]
consul: { version: 2.0.1, servers: 3, clients: 2 }
seeds: 10
invariants: { quorum_kept: off, leader_available: { within: 5m }, requests_succeed: { within: 5m } }   # the disaster's outage
steps:
  # 1. Run `consul snapshot save` regularly, and keep the file off the servers.
  - &backup
    repeat: { times: 1, steps: [{ put: { node: c1, key: precious } }, { save_snapshot: leader }] }
  # The disaster.
  - destroy: servers
  - wait: 1m..2m
  # 2. Make sure that the lost servers can never start again. Start empty ones with new names.
  - add: { servers: 3 }
  - &restore
    repeat:
      times: 1
      steps:
        # 3. Wait for a stable leader. A restore is not built to survive the failure of a server.
        - until: { all: [{ voters: 3 }, autopilot_healthy] }
          for: 10s
        # 4. Run `consul snapshot restore` once, on any server.
        - restore_snapshot: leader
        # 5. Run `consul join` on every client, as `retry_join` ended at its first success.
        - join: { node: clients, to: servers }
  # 6. Wait until the clients have their services in the catalog, and check the data.
  - until: { all: [{ request_ok: all }, { registered: all }] }
    measure: back-in-service
  - get: { node: c1, key: precious }
expect: pass
variants:
  v1.7.3: { consul: { version: 1.7.3 } }
  v1.18.2: { consul: { version: 1.18.2 } }
  old-names:   # the restored catalog reserves each name for the lost server's node ID
    steps:
      - *backup
      - recreate: { node: servers, keep: [name], down: 1m..2m }
      - *restore
      - until: { logged: { node: servers, text: is reserved by node } }
    expect: { violates: [catalog_matches_agents], share: 100%..100%, holds: [leader_available, requests_succeed] }
  old-names-and-ids:   # the control: names can be kept if each server is given its old `node_id` too
    steps:
      - *backup
      - recreate: { node: servers, keep: [name, id], down: 1m..2m }
      - *restore
  clients-left-alone:   # the data is back, but the clients still call the lost servers
    steps:
      - *backup
      - destroy: servers
      - wait: 1m..2m
      - add: { servers: 3 }
      - until: { all: [{ voters: 3 }, autopilot_healthy] }
        for: 10s
      - restore_snapshot: leader
    expect: { violates: [requests_succeed, members_converge], share: 100%..100%, holds: [leader_available] }
