name: A live follower is removed from Raft by hand
consul: { version: 1.7.3, servers: 3, clients: 1 }
begin: stopped
aftermath: false
steps:
  - start: servers
  - until: leader
  - start: clients
  - until: { registered: all }
  - put: { node: leader, key: before }
  - wait: 15s..35s
  - { remove_peer: { node: follower }, as: it }
  - until: { voters: 2 }
  - { until: { peer: it }, timeout: 2m, measure: peer again }
  - { until: { voter: it }, timeout: 2m, measure: voter again }
