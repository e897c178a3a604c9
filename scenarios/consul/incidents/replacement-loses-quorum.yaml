name: Replacing servers one by one loses the quorum, as the dead ones stay voters
source: hashicorp/consul#1271, hashicorp/consul#3611
description: >-
  This is the form from before autopilot, told in a comment on the first thread. The second thread has the same outcome
  on 1.0.0 alone: promotion waits for an odd number of voters, and the clean-up waits for the promotion. Its controls
  are 0.9.3 and 1.0.1.
assumes: ["The release is 0.5.2, which was current at the time of the comment."]
consul: { version: 0.5.2, servers: 3 }
seeds: 10
aftermath: false
steps:
  - for_each:
      node: [s1, s2]
      as: old
      steps:
        - destroy: old
        - wait: 1m
        - add: { servers: 1 }
        - wait: 1m
  - wait: 2m
expect: { violates: [leader_available], share: 90%..100% }
variants:
  force-leave:
    steps:
      - for_each:
          node: [s1, s2]
          as: old
          steps:
            - destroy: old
            - wait: 1m
            - force_leave: old
            - add: { servers: 1 }
            - until: { all: [{ voter: servers }, { voters: 3 }] }
      - wait: 2m
    expect: pass
  autopilot:
    assumes: []
    consul: { version: 0.9.3 }
    steps: &add-then-remove
      - for_each:
          node: servers
          as: old
          steps: [{ add: { servers: 1 } }, { wait: 5s }, { destroy: old }, { wait: 2m }]
      - assert: { voters: 3 }
    expect: pass
  odd-voters-only:
    assumes: ["An old server stops 5 s after its successor starts. With a minute between them, the last successor just gets no vote."]
    consul: { version: 1.0.0 }
    steps: *add-then-remove
    expect: { violates: [leader_available], share: 90%..100% }
  early-promotion:   # hashicorp/consul#3623
    assumes: []
    consul: { version: 1.0.1 }
    steps: *add-then-remove
    expect: pass
  three-at-once:   # as in hashicorp/consul#3472, though here all six vote, and three of six are no quorum
    assumes: []
    consul: { version: 2.0.1 }
    steps: [{ add: { servers: 3 } }, { wait: 1m }, { destroy: [s1, s2, s3] }, { wait: 2m }]
