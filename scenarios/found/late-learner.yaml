name: "Predicted: a server that joins during a replacement loses the replacement from its lookup map"
description: >-
  It hears of the new name and then of the old one, whose entry overwrites the new one's. When the old name fails, the
  guard of 2.0.1 matches, and the entry goes.
consul: { version: 2.0.1, servers: 3, clients: 0 }
seeds: 40
steps:
  - recreate: { node: s2, keep: [ip] }
  - add: { servers: 1 }
expect: { violates: [lookup_matches_members, leader_in_lookup, follow_up] }
