name: "Confirmed on 1.7.3: an empty server takes no requests for two minutes"
description: >-
  With bootstrap_expect it asks each listed server for its peers, and retries a dead one. The Serf events behind that
  wait, so its lookup map stays incomplete.
consul: { version: 2.0.1, servers: 3, clients: 1 }
seeds: 40
steps:
  - kill: s1
  - wipe: s1
  - rename: s1
  - change_ip: s1
  - start: s1
expect: { violates: [lookup_matches_members, requests_succeed] }
