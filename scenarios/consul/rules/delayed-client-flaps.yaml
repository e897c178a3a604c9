name: Before Lifeguard, a client whose packets come late makes members flap
# Run it with `--no-skip` too: no seed may end in `error`, as one does if the model claims to be idle too soon.
consul: { version: 0.5.2, servers: 3, clients: 1 }
seeds: 60
aftermath: false
steps:
  - { delay: { from: c1, by: 20s }, for: 1m..2m }
  - wait: 4m
expect: { violates: [no_flapping], share: 80%..100% }
