name: "Confirmed on Nomad 1.11.3: a server that is replaced under its name at a new address can be shut out for minutes"
description: The others refuse the name at the new address until memberlist has forgotten the old one.
nomad: { version: 1.11.3 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 15s..45s
  - recreate: { node: follower, keep: [name] }
  - wait: 2m30s
expect: { violates: [requests_succeed], share: 30%..90% }
