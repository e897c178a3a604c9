name: Turn on gossip encryption
description: Three rolling restarts. Agents first learn to read encrypted gossip, then send it, and then refuse all other.
consul: { version: 2.0.1, servers: 3, clients: 2 }
seeds: 10
steps:
  # 1. Run `consul operator autopilot set-config -min-quorum=3`, so that a slow restart does not cost a server its vote.
  - &guard
    set_autopilot: { config: { min_quorum: 3 } }
  # 2. Give every agent the key from `consul keygen`, with both checks off.
  - &key
    set_config: { node: all, config: { encrypt: the-key, encrypt_verify_incoming: false, encrypt_verify_outgoing: false } }
  # 3. Restart one agent at a time with SIGTERM. Go on when all are alive and autopilot has been healthy for 10 seconds.
  - &roll
    for_each:
      node: all
      as: it
      order: leader_last
      steps:
        - restart: { node: it, down: 1s..30s }
        - until: { all: [members_converge, { voters: 3 }, autopilot_healthy, { request_ok: it }] }
          for: 10s
          measure: back-in-service
  # 4. Only when every agent has the key, have them encrypt what they send. Roll again.
  - set_config: { node: all, config: { encrypt_verify_outgoing: true } }
  - *roll
  # 5. Only when every agent encrypts, have them refuse plain gossip. Roll again.
  - set_config: { node: all, config: { encrypt_verify_incoming: true } }
  - *roll
expect: pass
variants:
  v1.7.3: { consul: { version: 1.7.3 } }
  v1.18.2: { consul: { version: 1.18.2 } }
  one-roll:   # the key alone turns both checks on, so the pool is split until the last agent has restarted
    assumes: [Each agent gets a minute before the next restarts.]
    steps:
      - set_config: { node: all, config: { encrypt: the-key } }
      - &timed
        for_each: { node: all, as: it, steps: [restart: it, wait: 1m] }
    expect: { violates: [members_converge, quorum_kept], share: 60%..100% }
  two-rolls:   # an agent with both checks on refuses the plain gossip that the others still send
    assumes: [Each agent gets a minute before the next restarts.]
    steps:
      - *guard
      - *key
      - *roll
      - set_config: { node: all, config: { encrypt_verify_incoming: true, encrypt_verify_outgoing: true } }
      - *timed
    expect: { violates: [members_converge], share: 90%..100% }
