name: Odd config files that Consul accepts
description: "`consul validate` of 1.7.3 accepts each of these files, so the model reads them too."
consul: { version: 1.7.3 }
seeds: 1
expect: pass
variants:
  bare-label: { consul: { config: configs/bare-label.hcl } }
  capital-key: { consul: { config: configs/capital-key.json } }
  hex-number: { consul: { config: configs/hex-number.hcl } }
  null-value: { consul: { config: configs/null-value.json } }
  quotes-in-interpolation: { consul: { config: configs/quotes-in-interpolation.hcl } }
  repeated-key-hcl: { consul: { config: configs/repeated-key.hcl } }
  repeated-key-json: { consul: { config: configs/repeated-key.json } }
  zero-timeout: { consul: { config: configs/zero-timeout.hcl } }
