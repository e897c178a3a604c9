name: Three servers with one name form no cluster
source: hashicorp/nomad#24567
description: Gossip knows a member by its name, so each server takes the others for impostors and never counts three.
assumes: ["The servers start empty and together, with `bootstrap_expect = 3`, and each is told to join all three."]
nomad: { version: 1.8.1, servers: 3 }
begin: stopped
seeds: 10
aftermath: false
steps:
  - set_config: { node: servers, config: { name: server } }
  - start: servers
  - wait: 5m
  - assert: { logged: { node: servers, text: Conflicting address for server.global } }
expect: { violates: [leader_available], share: 100%, holds: [assert] }
variants:
  own-names:
    steps: [{ start: servers }, { wait: 5m }, { assert: { voters: 3 } }]
    expect: pass
