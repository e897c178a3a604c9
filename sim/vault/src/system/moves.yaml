# What operators do to Vault. docs/explore.md explains the format.

# Maintenance on a node, which may come back changed.
- on: server
  weight: 4
  when: &healthy
    until: { all: [autopilot_healthy, { voter: $servers }, { failure_tolerance: 1 }, { request_ok: $servers }] }
    for: 15s
  steps: &stop-and-return
    - one_of: [[stop: $node], [kill: $node]]
    # Vault keeps the vote of a node that is away, so a longer absence breaks `voters_match` by itself.
    - maybe: [wait: 1s..15s|15s..2m]
    - maybe: [wipe: { node: $node, keep: [id|] }]
    - maybe: [change_ip: $node]
    - maybe: [rename: $node]
    - start: $node
    - &unseal { unseal: $node, may_fail: true }
- on: server
  weight: 3
  when: *healthy
  steps:
    - recreate: { node: $node, keep: [name|, ip|, id|disk||], down: 1s|1s..15s|15s..2m }
    - *unseal
- on: server
  weight: 2
  when: *healthy
  steps:
    - restart: { node: $node, down: 1s|1s..15s|15s..2m }
    - *unseal
- on: server
  when: *healthy
  steps:
    - &outage
      one_of:
        - [pause: $node, wait: 1s..15s|15s..2m, resume: $node]
        - [partition: [$node], wait: 1s..15s|15s..2m, heal: all]
- on: server
  when: *healthy
  steps:
    - one_of: [[step_down: $node], [make_leader: $node]]
# A write is made while a node is away, or cut off with the request in hand.
- on: server
  weight: 2
  when: *healthy
  steps:
    - one_of:
        - [kill: $node, &write { put: $host, may_fail: true }, maybe: [wait: 1s..15s], start: $node, *unseal]
        - [partition: [$node], *write, wait: 1s..15s|15s..2m, heal: all]
# A node is replaced.
- on: server
  retires: true
  when: *healthy
  steps:
    - &add { add: { servers: 1, cluster: $cluster }, as: new }
    - &unseal-new { unseal: new, may_fail: true }
    - *healthy
    - stop: $node
    - until: leader
    - maybe: [{ remove_peer: { node: $node }, may_fail: true }]
    - destroy: $node
- { on: cluster, steps: [*add, *unseal-new] }

- on: cluster
  careful: false
  weight: 3
  steps:
    - recreate: { node: $servers|$followers, keep: [name|, ip|, id|disk||], down: 1s|1s..1m }
    - { unseal: $servers, may_fail: true }
- on: cluster
  careful: false
  steps:
    - restart: { node: $servers|$followers, down: 1s|1s..1m }
    - { unseal: $servers, may_fail: true }
- on: cluster
  careful: false
  steps:
    - drop: { from: $servers|$leader, port: 8201, both_ways: true|false }
      for: 10s..5m
- { on: server, careful: false, steps: [*outage] }
- on: server
  careful: false
  steps:
    - { kill: [$node, $server], as: pair }
    - { swap_ips: pair, may_fail: true }
    - start: pair
    - { unseal: pair, may_fail: true }
- { on: server, careful: false, steps: [{ remove_peer: { node: $node }, may_fail: true }] }
