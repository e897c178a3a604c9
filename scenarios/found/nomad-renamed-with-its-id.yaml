name: "Confirmed on Nomad 1.11.3: a server renamed with its data kept drops out of Raft again and again"
description: The leader removes the old name's ID at each reconcile, and that is the live server's.
nomad: { version: 1.11.3 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 15s..45s
  - { kill: follower, as: it }
  - rename: it
  - start: it
  - wait: 5m
expect: { violates: [no_flapping], share: 50%..100% }
