name: The leader leaves, and returns at a new address
nomad: { version: 1.11.3 }
begin: stopped
aftermath: false
seeds: 20
steps:
  - start: servers
  - until: leader
  - wait: 1s
  - put: { node: leader, key: before }
  - wait: 12s..22s
  - { leave: leader, as: old, measure: leave }
  - { until: leader, measure: new leader }
  - change_ip: old
  - start: old
  - { until: { voter: old }, measure: voter again }
expect: pass
