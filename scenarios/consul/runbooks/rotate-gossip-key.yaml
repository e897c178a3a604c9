name: Rotate the gossip key
description: Every agent learns the new key, then encrypts with it, and only then forgets the old one. Nothing restarts.
consul: { version: 2.0.1, servers: 3, clients: 2, config: { encrypt: old-key } }
seeds: 10
steps:
  # 1. Go on only when `consul members` shows every agent alive. `consul keyring` succeeds without a member that has
  #    failed or left.
  - until: { member: { node: all, status: alive } }
  - &rotate
    repeat:
      times: 1
      steps:
        # 2. Make a key with `consul keygen`, and run `consul keyring -install` on a server. Gossip can miss a member, and
        #    the command then fails. Repeat this and the next two until they succeed: three tries stand for that here.
        - repeat: { times: 3, steps: [{ keyring: { install: new-key }, may_fail: true }] }
        # 3. Run `consul keyring -use` once `consul keyring -list` shows the new key on every member.
        - repeat: { times: 3, steps: [{ keyring: { use: new-key }, may_fail: true }] }
        # 4. Run `consul keyring -remove` with the old key.
        - repeat: { times: 3, steps: [{ keyring: { remove: old-key }, may_fail: true }] }
  # 5. Put the new key into every config file and image. Only an agent with an empty data directory reads it.
  - &config
    set_config: { node: all, config: { encrypt: new-key } }
  # The check: a rebuilt agent gets in, and one with the old key does not.
  - &rebuild
    repeat: { times: 1, steps: [stop: c2, wipe: c2, start: c2] }
  - until: { all: [{ registered: c2 }, { request_ok: c2 }] }
  - add: { clients: 1, config: { encrypt: old-key } }
  - { join: { node: c3, to: s1 }, must_fail: true }
  - destroy: c3
expect: pass
variants:
  v1.7.3: { consul: { version: 1.7.3 } }
  v1.18.2: { consul: { version: 1.18.2 } }
  one-agent-down:   # it returns with the old keyring on its disk, which wins over its config
    steps:
      - kill: c1
      - until: { member: { node: c1, status: failed } }
      - *rotate
      - *config
      - start: c1
    expect: { violates: [members_converge, requests_succeed], share: 100%..100%, holds: [leader_available] }
  config-left-behind:   # all is well until an agent loses its disk
    steps: [*rotate, *rebuild]
    expect: { violates: [members_converge, requests_succeed], share: 100%..100%, holds: [leader_available] }
