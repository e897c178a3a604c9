//! Credentials that a scenario has inline.

use churnsim::scenario::Source;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::Desk;

const CLICKHOUSE: &str = "clickhouse: { operator: 0.27.1, manifest: { spec: {} } }\nignore: [settings]";
const CONSUL: &str = "consul: { version: 1.15.4 }\nignore: [mesh, checks]";

const NOMAD: &str = "nomad: { version: 1.11.3 }\nignore: [integrations]";
const VAULT: &str = "vault: { version: 2.0.1 }\nignore: [seal, host_addresses, join_tls]";

#[test]
fn no_step_shows_what_may_be_a_credential() {
    let sql = |engine| format!("sql: {{ node: hosts, query: \"CREATE TABLE none.t (a Int8) ENGINE = {engine}\" }}");
    let config = |keys| format!("set_config: {{ node: s1, config: {keys} }}");
    for (system, step) in [
        (CLICKHOUSE, sql("MySQL ('h:3306', 'db', 't', 'u', 'HUNTER')")),
        (CLICKHOUSE, sql("ExternalDistributed('MySQL', 'h:3306', 'db', 't', 'u', 'HUNTER')")),
        (CLICKHOUSE, "apply: { spec: { configuration: { settings: { named_collections/x/key: HUNTER } } } }".into()),
        (CLICKHOUSE, "apply: { spec: { configuration: { users: { bob/password:HUNTER } } } }".into()),
        (CONSUL, "get: { node: s1, key: a, value: HUNTER }".into()),
        (CONSUL, config("{ connect: { ca_config: { PrivateKey: HUNTER } } }")),
        (CONSUL, config("{ service: { name: a, check: { header: { Authorization: [HUNTER] } } } }")),
        (CONSUL, "keyring: { install: HUNTER }, may_fail: true".into()),
        (NOMAD, config("{ server: { encrypt: HUNTER }, vault: { token: HUNTER } }")),
        (VAULT, config("{ seal: { awskms: { secret_key: HUNTER } } }")),
        (VAULT, config("{ cluster_addr: 'https://u:HUNTER@10.0.0.1:8201' }")),
        (VAULT, config("{ storage: { raft: { retry_join: { leader_api_addr: s2, leader_client_key: HUNTER } } } }")),
        (VAULT, config("{ storage: { raft: { retry_join: { auto_join: provider=aws secret_access_key=HUNTER } } } }")),
    ] {
        let desk = Desk::new();
        desk.write(
            "a.yaml",
            format!("{system}\nseeds: 1\nsteps: [{{ {step} }}, assert: {{ not: {{ running: all }} }}]"),
        );
        let outputs =
            ["replay a.yaml --seed 0", "run a.yaml", "shrink a.yaml --seed 0"].map(|line| desk.churnsim(line));
        assert!(outputs[0].stdout.contains("REDACTED"), "{}{}", outputs[0].stdout, outputs[0].stderr);
        let reports = ["index.html", "runs.csv", "junit.xml"].map(|file| desk.read(&format!("reports/latest/{file}")));
        for text in outputs.into_iter().flat_map(|output| [output.stdout, output.stderr]).chain(reports) {
            assert!(!text.contains("HUNTER"), "{step}: {text}");
        }
    }
}

const FILES: [&str; 2] = [
    "consul:\n  version: 1.15.4\n  config:\n    retry_join: [a]\n    autopilot: { min_quorum: 3 }\n    service: { name: web }\n\
     network: { loss: 1% }\nbudget: { outage: 1s }\nignore: [tls]\nsteps:\n  - restart: { node: s1, down: 1s }\n\
     \x20 - set_config: { node: s1, config: { log_level: warn } }\n  - until: { voters: 3 }\nexpect: { holds: [budget] }\n",
    "clickhouse:\n  operator: 0.27.1\n  operator_config: { reconcile: { host: { wait: { queries: true } } } }\n  manifest:\n\
     \x20   spec: { configuration: { settings: { logger/level: debug }, clusters: [{ layout: { shardsCount: 1 } }] } }\n\
     \x20 schema: [CREATE TABLE t (a Int8) ENGINE = Log]\nsteps:\n  - apply: { spec: { stop: true } }\n",
];
const SECRETS: [&str; 3] = ["pUqJrVyVRj5jsiYEkM", "b1a533c4-3f00-4a1b-8c2d-0123456789ab", "Hunter22x"];
/// Ways in which a secret, `$`, gets pasted.
const PASTES: [&str; 9] = ["$", "'$'", "key:$", "key = \"$\"", "{ $ }", "[$]", "{ key: $ }", "$: 1", "x # $"];

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_error_repeats_a_secret_wherever_it_is_pasted(
        file in select(&FILES[..]), secret in select(&SECRETS[..]), paste in select(&PASTES[..]), place: Index,
    ) {
        let words: Vec<&str> = file.split(|letter: char| " \n{}[],:".contains(letter)).filter(|word| !word.is_empty()).collect();
        let word = place.get(&words);
        let start = word.as_ptr().addr() - file.as_ptr().addr();
        let text = format!("{}{}{}", &file[..start], paste.replace('$', secret), &file[start + word.len()..]);
        if let Err(errors) = churnsim::systems().parse(&Source::new("a.yaml", &text), &[]) {
            prop_assert!(!errors.to_string().to_lowercase().contains(&secret[..8].to_lowercase()), "{errors}");
        }
    }
}

#[test]
fn no_error_repeats_a_secret_from_an_option_or_a_config_file() {
    let desk = Desk::new();
    desk.write("a.yaml", "consul: { version: 1.15.4 }");
    let secret = SECRETS[0];
    for setting in
        ["consul.config=$", "consul.config.encrypt:$", "consul.config.encrypt:$=", "consul.version=$", "consul.$=1"]
    {
        let output = desk.churnsim(&format!("run a.yaml --set {}", setting.replace('$', secret)));
        assert!(output.status == 2 && !output.both().contains(secret), "{}", output.both());
    }
    for (name, text) in [
        ("a.hcl", "$"),
        ("a.hcl", "$ = 1"),
        ("a.hcl", "encrypt = $ $"),
        ("a.hcl", "retry_max = \"$\""),
        ("a.json", "{ \"$\" }"),
    ] {
        let output =
            desk.write(name, text.replace('$', secret)).churnsim(&format!("run a.yaml --set consul.config={name}"));
        assert!(output.status == 2 && !output.both().contains(secret), "{}", output.both());
    }
}
