# What operators do to servers that gossip. docs/explore.md explains the format.

# Maintenance on a server that leaves first.
- on: server
  weight: 4
  when: &healthy
    until: { all: [{ voter: $servers }, { failure_tolerance: 1 }, { request_ok: $servers }] }
    for: 15s
  steps: &leave-and-return
    - leave: $node
    - maybe: [wait: 1s..1m|1m..1h|1h..4d]
    - &changes
      one_of:
        - - maybe: [wipe: $node]
          - maybe: [rename: $node]
          - maybe: [change_ip: $node]
        - - wipe: { node: $node, keep: [id] }
          - maybe: [rename: $node]
    - start: $node
# The same, on a server that just goes down.
- on: server
  weight: 3
  when: *healthy
  steps: &stop-and-return
    - one_of: [[stop: $node], [kill: $node]]
    - maybe: [wait: 1s..15s|15s..2m]
    - *changes
    - start: $node
- on: server
  weight: 3
  when: *healthy
  steps: &recreate
    - recreate: { node: $node, keep: [name|, ip|, id|disk||], down: 1s|1s..15s|15s..2m }
- on: server
  weight: 2
  when: *healthy
  steps: &restart
    - maybe: [rename: $node]
    - restart: { node: $node, down: 1s|1s..15s|15s..2m }
# The wait keeps these outages from adding up to flapping, which would be the operator's own doing.
- on: server
  when: *healthy
  steps: &interrupt
    - wait: 5m
    - &outage
      one_of:
        - [pause: $node, wait: 1s..15s|15s..2m, resume: $node]
        - [partition: [$node], wait: 1s..15s|15s..2m, heal: all]
- on: server
  when: *healthy
  steps:
    - make_leader: $node
# A write is made while a server is away, or cut off with the request in hand.
- on: server
  weight: 2
  when: *healthy
  steps:
    - one_of:
        - [kill: $node, &write { put: $host, may_fail: true }, maybe: [wait: 1s..15s], start: $node]
        - [wait: 5m, partition: [$node], *write, wait: 1s..15s|15s..2m, heal: all]
# A server takes the address that some host has given up.
- on: server
  when: *healthy
  steps: &reuse
    - one_of: [[leave: $node], [stop: $node]]
    - { change_ip: { node: $node, to: $host }, may_fail: true }
    - start: $node
# The leader goes down, and is back during the election or just after it.
- on: server
  when: *healthy
  steps:
    - { kill: $leader, as: old }
    - maybe: [{ until: { leader: $servers }, timeout: 1m, may_fail: true }]
    - start: old
# A server is back between its failure and the clean-up.
- on: server
  when: *healthy
  steps:
    - kill: $node
    - { until: { member: { node: $node, status: failed, seen_by: any } }, timeout: 1m, may_fail: true }
    - *changes
    - start: $node
# A server is replaced.
- on: server
  retires: true
  when: *healthy
  steps:
    - add: { servers: 1, cluster: $cluster }
    - *healthy
    - leave: $node
    - destroy: $node
- on: cluster
  steps:
    - add: { servers: 1, cluster: $cluster }

- on: cluster
  careful: false
  weight: 4
  steps:
    - recreate: { node: $servers|$servers|$followers|$all, keep: [name|, ip|, id|disk||], down: 1s|1s..1m }
- on: cluster
  careful: false
  steps:
    - restart: { node: $servers|$followers|$all, down: 1s|1s..1m }
- on: cluster
  careful: false
  steps:
    - drop: { from: $servers|$leader, protocol: udp|tcp, both_ways: true|false }
      for: 10s..5m
- { on: server, careful: false, steps: [*outage] }
- on: server
  careful: false
  steps:
    - { kill: [$node, $server], as: pair }
    - { swap_ips: pair, may_fail: true }
    - start: pair
- on: server
  careful: false
  retires: true
  steps:
    - destroy: $node
    - maybe: [{ force_leave: { node: $node }, may_fail: true }]
