name: A server flaps after a quick restart of its container
source: gliderlabs/docker-consul#83
assumes:
  - The release is 0.5.0.
  - Stale NAT state on the host swallows UDP to the container, and lasts for 3 minutes if the container stays down. Neighbouring threads establish that; this one does not.
consul: { version: 0.5.0, servers: 3 }
seeds: 10
aftermath: false
steps:
  - stop: s1
  - drop: { from: [s2, s3], to: s1, protocol: udp }
  - start: s1
  - wait: 5m
expect: { violates: [no_flapping], share: 90%..100% }
variants:
  host-network:
    steps:
      - restart: s1
      - wait: 5m
    expect: pass
  wait-before-start:
    steps:
      - stop: s1
      - drop: { from: [s2, s3], to: s1, protocol: udp }
        for: 3m
      - wait: 3m..5m
      - start: s1
      - wait: 5m
    expect: { holds: [no_flapping, members_converge, leader_available] }
  tcp-fallback:
    consul: { version: 0.6.0 }
    expect: pass
