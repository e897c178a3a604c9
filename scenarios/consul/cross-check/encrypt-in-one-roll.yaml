name: Gossip encryption is turned on in one rolling restart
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
  - make_leader: s3
  - wait: 5s
  - set_config: { node: all, config: { encrypt: the-key } }
  - restart: s1
  - { until: { member: { node: s1, status: failed, seen_by: s3 } }, timeout: 1m, measure: seen failed }
  - { until: { voters: 2 }, timeout: 1m, measure: vote lost }
  - { put: s1, must_fail: true }
  - restart: s2
  - { until: { member: { node: s2, status: alive, seen_by: s1 } }, timeout: 1m, may_fail: true, measure: encrypted servers meet }
  - wait: 30s
  - restart: [s3, c1]
  - { until: { all: [members_converge, { voters: 3 }] }, timeout: 2m, may_fail: true, measure: whole again }
expect: { violates: [quorum_kept], share: 100%..100% }
