name: "Confirmed on Vault 2.0.1: an active node that returns at a new address takes no requests"
description: It gets no entries, so it never learns which node has become active.
vault: { version: 2.0.1 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - init: s1
  - until: { voters: 3 }
  - wait: 35s
  - stop: s1
  - change_ip: s1
  - start: s1
  - wait: 2m30s
expect: { violates: [requests_succeed], share: 100% }
