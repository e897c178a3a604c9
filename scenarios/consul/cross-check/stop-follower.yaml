name: A follower gets SIGTERM, and is down for 30 s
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
  - { stop: follower, as: it, measure: stop }
  - parallel:
      - [{ until: { voters: 2 }, timeout: 30s, may_fail: true, measure: removed }]
      - [{ wait: 30s }]
  - start: it
  - { until: { all: [{ voter: it }, { failure_tolerance: 1 }] }, measure: voter again }
