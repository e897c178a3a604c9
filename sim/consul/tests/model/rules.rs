//! Single upstream rules, each with the case that tells it from its neighbour.

use crate::{completes, is_refused, parse, run_seed};

const TWIN: &str = "add: { clients: 1, config: { node_name: c1 } }, wait: 10s";

#[test]
fn a_client_that_loses_a_name_conflict_is_out_of_gossip_until_it_restarts() {
    let lost = "assert: { logged: { node: c3, text: 'minority in name conflict resolution, quiting [0 / 4]' } }";
    let listed = "{ member: { node: c3, status: alive, seen_by: servers } }";
    let outlive = format!("leave: c1, wait: 2h, assert: {{ not: {listed} }}, put: c3");
    completes("version: 1.7.3", &format!("{TWIN}, {lost}, {outlive}, restart: c3, until: {listed}"));
    is_refused(
        "version: 1.7.3",
        &format!("{TWIN}, join: {{ node: c3, to: s1 }}"),
        "can't Join after Leave or Shutdown",
    );
}

#[test]
fn a_server_holds_no_vote_on_its_name() {
    let logged = |text| format!("{{ logged: {{ node: s4, text: '{text}' }} }}");
    let (off, vote) = (logged("Resolution enabled: false"), logged("in name conflict resolution"));
    let twin = "add: { servers: 1, config: { node_name: s1 } }, wait: 10s";
    completes("version: 1.7.3", &format!("{twin}, assert: {off}, assert: {{ not: {vote} }}"));
}

#[test]
fn one_dead_server_of_three_is_removed_only_from_1_7_0() {
    let leaves = |voters| format!("kill: follower, wait: 2m, assert: {{ voters: {voters} }}");
    completes("version: 1.6.2", &leaves(3));
    completes("version: 1.6.2, servers: 4", &leaves(3));
    completes("version: 1.7.0", &leaves(2));
}

#[test]
fn a_failed_non_voter_is_removed_regardless_from_1_2_3() {
    let steps = "add: { servers: 1 }, until: { peer: s4 }, kill: s4, wait: 2m";
    completes("version: 1.2.2", &format!("{steps}, assert: {{ peer: s4 }}"));
    completes("version: 1.2.3", &format!("{steps}, assert: {{ not: {{ peer: s4 }} }}"));
}

#[test]
fn only_1_0_0_keeps_the_number_of_voters_odd() {
    let grow = |voters| format!("add: {{ servers: 1 }}, wait: 1m, assert: {{ voters: {voters} }}");
    completes("version: 1.0.0", &format!("{}, {}", grow(3), grow(5)));
    completes("version: 1.0.1", &format!("{}, {}", grow(4), grow(5)));
}

#[test]
fn min_quorum_is_ignored_with_a_note_before_1_6_2() {
    for (version, voters, notes) in [("1.6.1", 4, 1), ("1.6.2", 5, 0)] {
        let system = format!("version: {version}, servers: 5, config: {{ autopilot: {{ min_quorum: 5 }} }}");
        completes(&system, &format!("kill: follower, wait: 2m, assert: {{ voters: {voters} }}"));
        assert_eq!(parse(&format!("consul: {{ {system} }}")).variants[0].notes().len(), notes);
    }
}

#[test]
fn a_settled_client_rejoins_from_its_snapshot_after_a_kill() {
    let steps = "set_config: { node: c2, config: { retry_join: [] } }, kill: c2, start: c2, wait: 100ms";
    completes(
        "version: 1.7.3",
        &format!("{steps}, assert: {{ logged: {{ node: c2, text: Re-joined to previously }} }}"),
    );
}

#[test]
fn requests_that_a_server_forwards_to_itself_cost_few_events() {
    let text = "consul: { version: 1.7.3, clients: 5 }\naftermath: false\n\
                steps: [{ kill: [leader, follower], as: pair }, swap_ips: pair, start: pair, wait: 3m]";
    let most = (0..50).map(|seed| run_seed(text, seed, false).events).max();
    assert!(most < Some(200_000), "{most:?}");
}

/// With `begin: settled`, over 100 clients exchange their tables in place of the gossip of a boot.
#[test]
fn a_large_settled_start_behaves_like_a_real_boot() {
    let procedure = "assert: { all: [members_converge, catalog_matches_agents, voters_match] }, kill: c7,
        { until: { member: { node: c7, status: failed } }, measure: failed },
        leave: c9,
        start: c9, { until: { member: { node: c9, status: alive } }, measure: alive }";
    let mean_times = |clients: u32| {
        let text = format!(
            "consul: {{ version: 2.0.1, servers: 3, clients: {clients} }}\naftermath: false\nsteps: [{procedure}]"
        );
        let runs: Vec<_> = (0..12).map(|seed| crate::run_seed(&text, seed, false)).collect();
        assert!(runs.iter().all(|run| run.outcome() == churnsim_scenario::Outcome::Pass), "{runs:?}");
        [0, 1].map(|index| runs.iter().map(|run| run.measures[index].took.as_secs_f64()).sum::<f64>() / 12.0)
    };
    let (exchanged, gossiped) = (mean_times(101), mean_times(100));
    assert!(
        (exchanged[0] - gossiped[0]).abs() < 1.5 && (exchanged[1] - gossiped[1]).abs() < 0.3,
        "{exchanged:?} {gossiped:?}"
    );
}

/// A handshake is tried again after 1, 3 and 7 s, and given up after 10.
#[test]
fn a_request_waits_for_a_dial_that_an_earlier_one_began() {
    let took = |gap: &str| {
        let text = format!(
            "consul: {{ version: 1.7.3, clients: 0 }}\naftermath: false\nsteps: [make_leader: s1, stop: s2, start: s2,
            until: {{ voter: s2 }}, drop: {{ from: s2, to: s1, port: 8300 }}, wait: 3m,
            {{ put: s2, timeout: {gap}, may_fail: true }}, heal: all, {{ put: s2, measure: write }}]"
        );
        (0..20).map(|seed| run_seed(&text, seed, false).measures[0].took.as_secs_f64()).collect::<Vec<_>>()
    };
    for (gap, wait) in [("4s", 3.0), ("8s", 2.0)] {
        assert!(took(gap).iter().filter(|took| (*took - wait).abs() < 0.1).count() >= 5, "{gap}: {:?}", took(gap));
    }
}

/// On 0.5.0 a wiped leader can win its old term again, and so leave followers with entries that it lacks.
#[test]
fn a_follower_with_a_longer_log_is_not_idle() {
    let text = "consul: { version: 0.5.0 }\naftermath: false\nsteps: [{ leave: leader, as: it }, wipe: it, rename: it, start: it, wait: 20m]";
    let runs: Vec<_> = (0..40).map(|seed| crate::run_seed(text, seed, true)).collect();
    assert!(runs.iter().any(|run| run.violation("acked_writes_survive").is_some()));
    assert!(runs.iter().all(|run| run.error.is_none()));
}
