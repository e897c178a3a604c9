//! `churnsim shrink`.

use crate::Desk;

const PADDED: &str = "
consul: { version: 2.0.0, servers: 5, clients: 2 }
steps:
  - restart: c1
  - repeat:
      times: 2
      steps: [put: c2, wait: 1s..9s]
  - leave: s1
  - one_of: [[wait: 7s, wipe: s1], [wipe: s1, put: s2]]
  - rename: { node: s1, to: consul-a }
  - start: s1
    name: Bring it back
  - wait: 3m..17m
expect: { violates: [leader_in_lookup] }
";

pub fn steps(scenario: &str) -> Vec<&str> {
    scenario.lines().filter(|line| line.starts_with("  - ")).collect()
}

#[test]
fn padding_hosts_and_choices_go_and_the_result_meets_its_expectation() {
    let desk = Desk::new();
    let small = desk.write("big.yaml", PADDED).churnsim("shrink big.yaml --seed 3 --jobs 1");
    assert_eq!(small.status, 0, "{}", small.stderr);
    assert!(small.stdout.contains("servers: 3, clients: 0"), "{}", small.stdout);
    assert_eq!(
        steps(&small.stdout),
        ["  - leave: s1", "  - wipe: s1", "  - rename: { node: s1, to: consul-a }", "  - start: s1"]
    );
    assert_eq!(desk.churnsim("shrink big.yaml --seed 3 --jobs 3").stdout, small.stdout);

    let result = &desk.write("small.yaml", &small.stdout).churnsim("run small.yaml --json").json()["results"][0];
    assert_eq!((&result["seeds"], &result["violations"]["leader_in_lookup"]), (&1.into(), &1.into()));
    assert_eq!(result["expectation_met"], true);
}

const LOSS: &str = "steps: [put: s1, recreate: { node: servers, keep: [name, ip] }]";

#[test]
fn secrets_stay_out_and_paths_still_lead_to_their_files() {
    let desk = Desk::new();
    let config = "{ encrypt: hunter2, retry_join: ['provider=aws secret_access_key=hunter3'] }";
    desk.write("in/secret.hcl", "acl { tokens { agent = \"hunter4\" } }").write(
        "in/a.yaml",
        format!("consul: {{ version: 1.7.3, config: {config}, server_config: secret.hcl }}\n{LOSS}"),
    );
    let printed = desk.churnsim("shrink in/a.yaml --seed 0 --set consul.config.acl_token=hunter5");
    assert_eq!(printed.status, 0, "{}", printed.stderr);
    assert_eq!(desk.churnsim("shrink in/a.yaml --seed 0 --out out/deep/b.yaml").status, 0);
    let written = desk.read("out/deep/b.yaml");
    assert!(written.contains("server_config: ../../in/secret.hcl"), "{written}");
    assert!(!(written + printed.stdout.as_str()).contains("hunter"));
    assert_eq!(desk.write("out/printed.yaml", &printed.stdout).churnsim("run out").status, 0);
}

#[test]
fn what_cannot_be_shrunk_is_refused() {
    let desk = Desk::new();
    desk.write("fine.yaml", "consul: { version: 2.0.1 }")
        .write("bad.yaml", format!("consul: {{ version: 2.0.1 }}\n{LOSS}"));
    for (line, message) in [
        ("fine.yaml --seed 0", "nothing to shrink"),
        ("bad.yaml --seed 0 --invariant clusters_isolated", "does not violate `clusters_isolated`"),
        ("bad.yaml --seed 0 --out fine.yaml", "exists already"),
    ] {
        let output = desk.churnsim(&format!("shrink {line}"));
        assert_eq!(output.status, 2, "{line}");
        assert!(output.stderr.contains(message), "{}", output.stderr);
    }
    assert_eq!(desk.read("fine.yaml"), "consul: { version: 2.0.1 }");
}
