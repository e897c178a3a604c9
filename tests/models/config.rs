//! Nomad's and Vault's own config keys.

use churnsim::scenario::{Options, Outcome, Source};

use crate::run_seed;

const WHOLE: &str = "listener: { tcp: { address: '0.0.0.0:8200' } }";
const KMS: &str = "seal: { awskms: { region: a } }";
const GROW: &str = "steps: [add: { servers: 2 }, until: { voters: 5 }]";

pub fn outcome(text: &str) -> Outcome {
    run_seed(text, 0, &Options::default()).outcome()
}

pub fn why_stuck(text: &str) -> String {
    run_seed(text, 0, &Options::default()).stuck.unwrap_or_else(|| panic!("{text} is not stuck")).reason
}

#[track_caller]
pub fn is_refused(text: &str, cause: &str) {
    let errors = churnsim::systems().parse(&Source::new("test.yaml", text), &[]).err();
    let errors = errors.unwrap_or_else(|| panic!("{text} was accepted")).to_string();
    assert!(errors.contains(cause), "{errors}");
}

#[test]
fn a_whole_vault_file_without_a_seal_means_shamir_wherever_it_stands() {
    let own_files = format!("node_config: {{ s1: &file {{ {WHOLE} }}, s2: *file, s3: *file }}");
    for keys in [format!("config: {{ {WHOLE} }}"), own_files] {
        let text = |rest| format!("vault: {{ version: 2.0.1, {keys} }}\nsteps: [restart: s2, wait: 1m{rest}]");
        assert_eq!(outcome(&text("")), Outcome::Violated, "{keys}");
        assert_eq!(outcome(&text(", unseal: s2")), Outcome::Pass, "{keys}");
    }
}

#[test]
fn a_config_that_rules_out_joining_gets_no_default_join() {
    for block in [
        format!("vault: {{ version: 2.0.1, config: {{ {WHOLE}, {KMS} }} }}"),
        "nomad: { version: 1.11.3, config: { consul: { server_auto_join: false } } }".to_owned(),
    ] {
        assert!(why_stuck(&format!("{block}\n{GROW}")).contains("timed out"), "{block}");
        let by_hand = "steps: [add: { servers: 2 }, join: { node: [s4, s5], to: s1 }, until: { voters: 5 }]";
        assert_eq!(outcome(&format!("{block}\n{by_hand}")), Outcome::Pass, "{block}");
    }
}

#[test]
fn a_vault_node_with_another_seal_does_not_join() {
    let text = "vault: { version: 2.0.1, clusters: { a: { seal: shamir }, b: {} } }
steps: [kill: b.s1, wipe: b.s1, set_dns: { name: b.vault.service, to: a.s1 }, start: b.s1, join: { node: b.s1, to: a.s1 }]";
    assert!(why_stuck(text).contains("failed to get raft challenge"));
}

#[test]
fn an_upgrade_to_vault_1_20_needs_disable_mlock() {
    let text = |first| {
        let block = format!("vault: {{ version: 1.19.0, config: {{ {WHOLE}, {KMS} }} }}");
        format!("{block}\nsteps: [{first}upgrade: {{ node: s2, to: 1.20.0 }}, restart: s2]")
    };
    assert!(why_stuck(&text("")).contains("disable_mlock must be configured"));
    assert_eq!(outcome(&text("set_config: { node: s2, config: { disable_mlock: true } }, ")), Outcome::Pass);
}

#[test]
fn what_vaults_model_cannot_judge_is_refused() {
    let joining = |keys| format!("{{ storage: {{ raft: {{ retry_join: {{ {keys} }} }} }} }}");
    let wrong_port = joining("leader_api_addr: 'https://s1:8201'");
    let other_ca = joining("leader_api_addr: 'https://s1:8200', leader_ca_cert_file: /other");
    for (keys, steps, cause) in [
        (format!("config: {wrong_port}"), String::new(), "[join_ports]"),
        (String::new(), format!("add: {{ servers: 1, config: {other_ca} }}"), "[join_tls]"),
        ("config: { seal: { awskms: { disabled: 'true' } } }".to_owned(), String::new(), "[seal_migration]"),
        ("node_config: { s1: { autopilot: { min_quorum: 3 } } }".to_owned(), String::new(), "`set_autopilot`"),
        (String::new(), "upgrade: { node: all, to: 2.0.1+ent }".to_owned(), "[upgrade_migration]"),
    ] {
        is_refused(&format!("vault: {{ version: 1.21.4, {keys} }}\nsteps: [{steps}]"), cause);
    }
}

#[test]
fn what_nomads_model_cannot_judge_is_refused() {
    for (config, name) in [
        ("server: { retry_join: [a], server_join: { retry_join: [b] } }", "[join_lists]"),
        ("client: { enabled: true }", "[server]"),
        ("advertise: { serf: '10.0.0.1:5648' }", "[join_ports]"),
    ] {
        is_refused(&format!("nomad: {{ version: 1.11.3, node_config: {{ s1: {{ {config} }} }} }}"), name);
    }
}

#[test]
fn nomad_keeps_a_true_flag_and_the_last_join_list_of_its_files() {
    let leaving = "nomad: { version: 1.11.3, config: [leave_on_terminate: true, leave_on_terminate: false] }";
    assert_eq!(outcome(&format!("{leaving}\nsteps: [stop: s2, assert: {{ voters: 2 }}]")), Outcome::Pass);
    let list = |address| format!("server: {{ server_join: {{ retry_join: [{address}] }} }}");
    let lists = format!("[{}, {}]", list("s1"), list("10.9.9.9"));
    let text =
        format!("nomad: {{ version: 1.11.3 }}\nsteps: [add: {{ servers: 1, config: {lists} }}, until: {{ peer: s4 }}]");
    assert!(why_stuck(&text).contains("timed out"));
}
