# What Consul's and Nomad's commands have in common. docs/runbook.md explains the format.
verbs:
  set_autopilot:
    - cli <via> operator autopilot set-config -min-quorum=<arg.config.min_quorum>
    - cli <via> operator autopilot set-config -cleanup-dead-servers=<arg.config.cleanup_dead_servers>
    - cli <via> operator autopilot set-config -server-stabilization-time=<arg.config.server_stabilization_time>
    - cli <via> operator autopilot set-config -last-contact-threshold=<arg.config.last_contact_threshold>
    - cli <via> operator autopilot set-config -max-trailing-logs=<arg.config.max_trailing_logs>
conditions:
  autopilot_healthy: ["health <via> | jq -e .Healthy"]
  failure_tolerance: ["health <via> | jq -e --argjson least <arg> '.FailureTolerance >= $least'"]
  member:
    - { when: node, run: "[[ $(status_of <via> <ran.name>) == <arg.status> ]]" }
    - "[[ $(status_of <via> <arg.name>) == <arg.status> ]]"
