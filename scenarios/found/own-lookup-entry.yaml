name: "Predicted: a server that is replaced at its address loses its own lookup entry"
description: >-
  It is itself a late learner of its old name. Requests still succeed, as a leader does not look itself up.
consul: { version: 2.0.1, servers: 3, clients: 0 }
seeds: 40
steps:
  - recreate: { node: s1, keep: [ip] }
expect: { violates: [lookup_matches_members] }
