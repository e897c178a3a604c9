name: Move a node to a new address
description: If the node is back before its entry expires, the others keep its old address for ever.
phonebook: { nodes: 3 }
steps:
  - recreate: { node: n1, keep: [name], down: 1s..20s }
expect: { violates: [addresses_right], share: 25%..65% }
variants:
  fixed:
    phonebook: { updates_addresses: true }
    expect: pass
