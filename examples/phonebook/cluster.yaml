phonebook: { nodes: 3 }
