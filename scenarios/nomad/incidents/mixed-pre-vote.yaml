name: One server with pre-vote among older ones, and no leader once it alone has the newest entry
description: >-
  An older server closes the connection on a pre-vote, which counts as a refusal. With real 1.9.7 beside 1.7.7, there was no
  leader in 3 of 3 runs.
nomad: { version: 1.7.7 }
seeds: 20
aftermath: false
steps:
  - upgrade: { node: s1, to: 1.9.7 }
  - restart: s1
  - until: settled
  - make_leader: s3
  - wait: 12s
  - drop: { from: s3, to: s2, port: 4647 }
  - put: s3
  - kill: s3
  - wait: 2m
expect: { violates: [leader_available], share: 90%..100% }
variants:
  all-upgraded:
    nomad: { version: 1.9.7 }
    expect: pass
