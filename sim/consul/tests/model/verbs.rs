//! Consul's verbs and conditions.

use churnsim_engine::Duration;

use crate::{completes, is_refused, passes, run_seed, runs};

const OLD: &str = "version: 1.7.3";
const NEW: &str = "version: 2.0.1";

#[test]
fn a_client_leaves_on_sigterm_and_a_server_does_not() {
    let system = "version: 1.7.3, config: { autopilot: { cleanup_dead_servers: false } }";
    let statuses = "assert: { member: { node: c1, status: left } }, assert: { member: { node: s1, status: failed } }";
    completes(system, &format!("stop: [c1, s1], wait: 2m, {statuses}"));
}

#[test]
fn left_members_are_reaped_after_a_day_and_failed_ones_after_three() {
    let is = |node: &str, status: &str| format!("assert: {{ member: {{ node: {node}, status: {status} }} }}");
    let (left, gone, failed, reaped) = (is("c1", "left"), is("c1", "unknown"), is("c2", "failed"), is("c2", "unknown"));
    completes(
        OLD,
        &format!(
            "leave: c1, kill: c2, wait: 23h58m, {left}, wait: 5m, {gone}, wait: 47h55m, {failed}, wait: 5m, {reaped}"
        ),
    );
}

#[test]
fn force_leave_needs_a_known_name_and_prune_erases_it() {
    is_refused(OLD, "force_leave: { name: nobody }", "No node found with name 'nobody'");
    is_refused("version: 1.5.0", "kill: c1, wait: 1m, force_leave: { node: c1, prune: true }", "-prune");
    let erased = "until: { member: { name: c1, status: unknown, seen_by: leader } }";
    completes(NEW, &format!("kill: c1, wait: 1m, force_leave: {{ node: c1, prune: true, via: leader }}, {erased}"));
}

#[test]
fn force_leave_on_a_server_waits_for_the_wan_pool_and_no_longer() {
    let text =
        "consul: { version: 1.7.3, clients: 1 }\nsteps: [{ force_leave: { node: c1 }, measure: it }]\naftermath: false";
    for took in (0..200).map(|seed| crate::run_seed(text, seed, false).measures[0].took.as_secs_f64()) {
        assert!((0.5..1.5).contains(&took), "{took}");
    }
}

#[test]
fn a_value_that_was_put_can_be_read_through_any_agent() {
    // A read in Consul's default mode does not wait for a new leader to apply its log.
    let fail_over = "kill: leader, until: { request_ok: c2 }, wait: 100ms";
    completes(
        NEW,
        &format!("put: {{ node: c1, key: k, value: v }}, {fail_over}, get: {{ node: c2, key: k, value: v }}"),
    );
    is_refused(NEW, "get: { node: c1, key: missing }", "No key exists at: missing");
    is_refused(NEW, "put: { node: c1, key: k }, get: { node: c1, key: k, value: other }", "another value");
}

#[test]
fn request_ok_says_what_a_put_and_one_retry_find() {
    let pruned = "leave: s1, wipe: s1, rename: s1, start: s1, until: { voter: s1 }, force_leave: { name: s1, prune: true }, make_leader: s1";
    for fault in [
        "wait: 1s",
        "kill: followers",
        "partition: [s2]",
        "drop: { from: c1, port: 8300 }",
        "kill: s3, wait: 1m",
        pruned,
    ] {
        for (node, seed) in ["s1", "s2", "c1"].into_iter().flat_map(|node| (0..4).map(move |seed| (node, seed))) {
            let put = format!("{{ put: {node}, may_fail: true, measure: put }}");
            let steps = format!(
                "{fault}, wait: 2m, {{ assert: {{ request_ok: {node} }}, may_fail: true, measure: ok }}, {put}, {put}"
            );
            let run = run_seed(
                &format!("consul: {{ version: 2.0.0, clients: 1 }}\naftermath: false\nsteps: [{steps}]"),
                seed,
                false,
            );
            let took = |label: &str| run.measures.iter().any(|measure| measure.label == label);
            assert_eq!((&run.stuck, took("ok")), (&None, took("put")), "{fault}, through {node}, seed {seed}");
        }
    }
}

#[test]
fn a_lookup_miss_fails_at_once_or_after_the_hold_timeout() {
    let steps = "leave: s1, wipe: s1, rename: s1, start: s1, until: { voter: s1 }, wait: 25h, make_leader: s1, wait: 1s, \
                 { parallel: [[{ put: s2, must_fail: true }]], measure: failure }";
    let took = |version: &str| runs(version, steps, "aftermath: false")[0].measures[0].took;
    assert_eq!(took("version: 2.0.0"), Duration::ZERO);
    assert!((Duration::secs(7)..Duration::millis(7500)).contains(&took(OLD)));
}

#[test]
fn make_leader_works_on_every_version_but_only_for_a_voter() {
    for version in ["version: 0.5.0", OLD, NEW] {
        completes(version, "for_each: { node: servers, as: it, steps: [make_leader: it, assert: { leader: it }] }");
    }
    is_refused(OLD, "add: { servers: 1 }, make_leader: s4", "s4 is not a voter");
}

#[test]
fn a_new_server_is_a_peer_before_it_is_a_voter() {
    let grown = "until: { voters: 5 }, assert: { failure_tolerance: 2 }, assert: { not: { failure_tolerance: 3 } }";
    completes(
        OLD,
        &format!(
            "{{ add: {{ servers: 2 }}, as: new }}, until: {{ peer: new }}, assert: {{ not: {{ voter: s4 }} }}, {grown}"
        ),
    );
}

#[test]
fn a_removed_peer_and_a_deregistered_node_are_put_back_while_they_live() {
    completes(NEW, "{ remove_peer: follower, as: it }, until: { voters: 2 }, until: { voter: it }");
    completes(NEW, "deregister: c1, assert: { not: { registered: c1 } }, until: { registered: c1 }");
}

#[test]
fn a_registered_service_survives_a_restart() {
    let has_it = "assert: { expr: '\"db\" in c1.services' }";
    passes(NEW, &format!("register: {{ node: c1, service: db }}, restart: c1, {has_it}, until: {{ registered: c1 }}"));
}

#[test]
fn peers_json_recovers_a_lost_quorum_with_its_data() {
    let lose = "put: { node: s1, key: k }, wait: 1s, destroy: [s2, s3], wait: 2m, assert: { not: leader }, stop: s1";
    let regrow = "add: { servers: 2 }, until: { voters: 3 }, make_leader: s4, get: { node: s4, key: k }";
    completes(NEW, &format!("{lose}, recover_peers: s1, start: s1, until: leader, {regrow}"));
    is_refused(NEW, "recover_peers: s1", "s1 must be stopped first");
    is_refused(
        NEW,
        "kill: s1, wipe: s1, recover_peers: s1, start: s1",
        "refused to recover cluster with no initial state",
    );
}

#[test]
fn a_wiped_server_catches_up_from_a_snapshot() {
    let system = "version: 2.0.1, config: { performance: { raft_multiplier: 1 } }";
    let steps = "put: { node: s1, key: k }, repeat: { times: 6000, steps: [put: servers] }, add: { servers: 1 }, until: { voter: s4 }, \
                 assert: { logged: { node: s4, text: Installed remote snapshot } }, make_leader: s4, get: { node: s4, key: k }";
    let run = run_seed(&format!("consul: {{ {system} }}\nsteps: [{steps}]"), 0, false);
    assert_eq!((run.stuck, run.violations), (None, vec![]));
}

#[test]
fn a_clone_is_vetoed_by_its_original() {
    let vetoed = "until: { logged: { node: [c1, c3], text: has conflicting node ID } }";
    completes(OLD, &format!("add: {{ clone_of: c1 }}, {vetoed}, assert: {{ expr: c1.id == c3.id }}"));
}

#[test]
fn an_upgrade_takes_effect_at_the_next_start() {
    let roll =
        "upgrade: { node: servers, to: 2.0.1 }, for_each: { node: servers, as: it, steps: [restart: it, wait: 1m] }";
    passes("version: 1.21", &format!("{roll}, leave: s1, wipe: s1, rename: s1, start: s1"));
}

#[test]
fn pre_vote_keeps_a_returning_server_from_deposing_the_leader() {
    let steps = "{ partition: [follower], for: 2m }, wait: 5m";
    let stable = "aftermath: false\ninvariants: { stable: { holds: { leader_changes: { at_most: 0 } } } }";
    let deposed = |version| runs(version, steps, stable).iter().filter(|run| run.violation("stable").is_some()).count();
    assert_eq!((deposed(OLD), deposed(NEW)), (5, 0));
}

#[test]
fn a_server_that_was_down_for_over_a_week_refuses_to_start() {
    is_refused(NEW, "stop: s1, wait: 8d, start: s1", "server_rejoin_age_max");
    completes(NEW, "wait: 30d, restart: s1");
    completes(OLD, "stop: s1, wait: 8d, start: s1, until: { voter: s1 }");
}

#[test]
fn a_cluster_can_be_booted_by_the_steps() {
    let run = &runs(OLD, "start: all, { until: leader, measure: boot }", "begin: stopped")[0];
    assert!(
        run.violations.is_empty() && (Duration::secs(5)..Duration::secs(11)).contains(&run.measures[0].took),
        "{run:#?}"
    );
}
