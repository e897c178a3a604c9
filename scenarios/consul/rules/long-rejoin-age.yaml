name: A `server_rejoin_age_max` may be longer than any run
consul: { version: 1.15.4, config: { server_rejoin_age_max: 87600h } }   # ten years
seeds: 2
expect: pass
