name: The steps whose real times are in timings.csv
vault: { version: 2.0.1, seal: shamir }
begin: stopped
aftermath: false
seeds: 10
invariants: { quorum_kept: off }
steps:
  - start: servers
  - { init: s1, measure: init@3 }
  - unseal: s1
  - until: leader
  - { unseal: [s2, s3], measure: join_and_unseal@3 }
  - { until: { voters: 3 }, measure: unseal_to_voters@3 }
  - wait: 25s..35s
  - { step_down: leader, as: old }
  - until: { not: { leader: old } }
  - { until: leader, measure: step_down_to_active@3 }
  - wait: 12s..17s
  - { kill: leader, as: dead }
  - { until: leader, measure: active_kill_to_active@3 }
  - start: dead
  - unseal: dead
  - { until: { request_ok: dead }, measure: standby_unseal_to_request@3 }
  - wait: 5s
  - kill: servers
  - start: servers
  - unseal: servers
  - { until: leader, measure: cold_unseal_to_active@3 }
