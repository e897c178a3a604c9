//! Consul's own configuration keys.

use crate::{completes, is_refused, parse, passes};

#[test]
fn autopilot_settings_live_in_raft_once_the_cluster_has_booted() {
    let (system, keep) = ("version: 1.7.3, servers: 4", "{ cleanup_dead_servers: false }");
    let roll = "for_each: { node: servers, as: it, steps: [restart: it, wait: 1m] }";
    let by_file = format!("set_config: {{ node: servers, config: {{ autopilot: {keep} }} }}, {roll}");
    completes(system, &format!("{by_file}, kill: s4, wait: 3m, assert: {{ voters: 3 }}"));
    completes(system, &format!("set_autopilot: {{ config: {keep} }}, kill: s4, wait: 3m, assert: {{ voters: 4 }}"));
}

#[test]
fn a_users_own_join_addresses_and_names_find_the_servers() {
    let system = "version: 1.15, config: { retry_join: ['192.168.7.1:8301', 192.168.7.2] }";
    passes(system, "assert: { expr: 's2.ip == \"192.168.7.2\"' }");
    passes("version: 1.15, config: { retry_join: [consul.example.com, 'provider=aws tag_key=a'] }", "restart: c1");
    passes("version: 1.15, config: { retry_join: [] }", "restart: s1");
}

#[test]
fn a_pinned_dns_record_goes_stale() {
    let steps = "set_dns: { name: consul.service, to: s3 }, leave: s3, add: { clients: 1 }, { until: { request_ok: c3 }, timeout: 5m }";
    is_refused("version: 1.15", steps, "timed out after 5m");
}

#[test]
fn a_name_and_an_id_are_personal() {
    let id = "node_id: 00000000-0000-0000-0000-0000000000aa";
    let system = format!("version: 1.15, node_config: {{ s1: {{ node_name: alpha, {id} }} }}");
    let checks = "assert: { expr: 's1.name == \"alpha\" && s1.id.ends_with(\"aa\")' }";
    completes(&system, &format!("{checks}, kill: s1, wipe: s1, start: s1, {checks}"));
    let scenario =
        parse("consul: { version: 1.15, config: { node_name: alpha, data_dir: /x, verify_outgoing: true } }");
    let notes = scenario.variants[0].notes();
    assert!(
        notes.len() == 2 && notes[1].contains("`node_name` is ignored") && notes[0].contains("`tls` is not modelled"),
        "{notes:?}"
    );
}

#[test]
fn an_agent_keeps_its_keyring_until_it_is_wiped() {
    let rekey = "set_config: { node: c1, config: { encrypt: other } }";
    passes("version: 1.15, config: { encrypt: one }", &format!("{rekey}, restart: c1"));
    let wiped = format!("{rekey}, leave: c1, wipe: c1, start: c1, until: {{ request_ok: c1 }}");
    is_refused("version: 1.15, config: { encrypt: one }", &wiped, "timed out");
}

#[test]
fn a_cluster_that_cannot_boot_is_stuck() {
    is_refused(
        "version: 1.15, config: { bootstrap_expect: 5 }",
        "wait: 1s",
        "`bootstrap_expect` is 5, and only 3 servers run",
    );
}

#[test]
fn the_fresh_client_has_the_key_that_the_cluster_has_come_to_use() {
    let text = "consul: { version: 1.15.4, clients: 1 }\nbegin: stopped
steps: [set_config: { node: all, config: { encrypt: abc } }, start: all, until: settled]";
    assert_eq!(crate::run_seed(text, 0, false).outcome(), churnsim_scenario::Outcome::Pass);
}

#[test]
fn the_default_join_name_means_a_nodes_own_cluster() {
    let text = "consul: { version: 1.15.4, clusters: { a: {}, b: {} }, node_config: { s1: { retry_join: [consul.service] } } }";
    assert_eq!(crate::run_seed(text, 0, false).outcome(), churnsim_scenario::Outcome::Pass);
}
