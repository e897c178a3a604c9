//! The rows of Vault's recordings that are refusals, which no `measure` can see.

use churnsim::scenario::Options;

use crate::run_seed;

/// In a settled cluster of three, where s1 is active, the last step gets this answer.
#[track_caller]
fn is_refused(seal: &str, steps: &str, answer: &str) {
    let text = format!("vault: {{ version: 2.0.1, seal: {seal} }}\naftermath: false\nsteps: [{steps}]");
    for seed in 0..10 {
        let run = run_seed(&text, seed, &Options::default());
        assert!(run.stuck.as_ref().is_some_and(|stuck| stuck.reason.contains(answer)), "{run:#?}");
    }
}

#[test]
fn sealed_nodes_take_no_writes_and_give_no_quorum() {
    is_refused("shamir", "restart: s2, wait: 3s, put: s2", "503 (Vault is sealed)");
    let two_sealed = "restart: s2, wait: 3s, restart: s3, wait: 20s, put: s1";
    is_refused("shamir", two_sealed, "500 (local node not active but active cluster node not found)");
}

#[test]
fn clean_up_needs_a_minimum_quorum_and_a_minute() {
    let set = |more| format!("set_autopilot: {{ config: {{ cleanup_dead_servers: true, {more} }} }}");
    is_refused("auto", &set("min_quorum: 3, dead_server_last_contact_threshold: 10s"), "less than 1m");
    is_refused("auto", &set("dead_server_last_contact_threshold: 1m"), "400 (min_quorum must be set");
}

#[test]
fn a_standby_redirects_to_an_active_node_that_is_gone() {
    let all_move = "recreate: { node: servers, keep: [name, id, disk] }, wait: 45s, put: s2";
    let replace = "{ add: { servers: 1 }, as: new }, { until: { voter: new }, for: 200ms }, kill: old";
    let all_replaced = format!("for_each: {{ node: [s2, s3, s1], as: old, steps: [{replace}] }}, wait: 35s, put: s4");
    for steps in [all_move, &all_replaced] {
        is_refused("auto", steps, "307 (a redirect to 10.0.0.1");
    }
}

#[test]
fn a_removed_node_cannot_join_with_its_data() {
    let steps = "remove_peer: s2, until: { sealed: s2 }, restart: s2, wait: 15s, join: { node: s2, to: s1 }";
    is_refused("auto", steps, "500 (node has been removed from the HA cluster");
}

#[test]
fn a_removal_shows_as_soon_as_its_step_ends() {
    let text =
        "vault: { version: 2.0.1, servers: 5 }\naftermath: false\nsteps: [remove_peer: s5, assert: { voters: 4 }]";
    assert!((0..50).all(|seed| run_seed(text, seed, &Options::default()).violation("assert").is_none()));
}
