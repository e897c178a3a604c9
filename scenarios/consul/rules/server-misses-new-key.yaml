name: A server that is down while the gossip key changes cannot return
source: hashicorp/serf#579
assumes: [The report is of Serf 0.8.2 alone. Consul 1.6.1 stands in.]
consul: { version: 1.6.1, servers: 3, config: { encrypt: old-key } }
seeds: 10
aftermath: false
steps:
  - kill: s3
  - wait: 1m
  - &install { keyring: { via: s1, install: new-key }, may_fail: true }
  # The others keep the old key and can read s3, but s3 cannot read their answers.
  - { keyring: { via: s1, use: new-key }, may_fail: true }
  - start: s3
  - wait: 5m
expect: { violates: [members_converge], share: 100%..100% }
variants:
  control-installed-only:   # a key that nobody encrypts with is not missed
    steps: [kill: s3, wait: 1m, *install, start: s3, wait: 5m]
    expect: { holds: [members_converge] }
