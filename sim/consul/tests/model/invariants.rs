//! Each invariant fires, says why, and stays quiet where it should.

use churnsim_engine::Duration;
use churnsim_scenario::Violation;

use crate::{passes, run_seed, runs};

const RENAME: &str = "leave: s1, wipe: s1, rename: s1, start: s1";

/// The invariant breaks on every seed, for a reason that contains the text.
#[track_caller]
fn fires(invariant: &str, system: &str, steps: &str, reason: &str) -> Violation {
    let found = runs(system, steps, "")
        .into_iter()
        .map(|run| run.violation(invariant).cloned().unwrap_or_else(|| panic!("{run:#?}")));
    found
        .inspect(|violation| assert!(violation.detail.contains(reason), "{violation:#?}"))
        .collect::<Vec<_>>()
        .remove(0)
}

#[test]
fn leader_in_lookup_breaks_a_day_after_a_rename_until_the_fix() {
    let violation =
        fires("leader_in_lookup", "version: 2.0.0", RENAME, "Raft leader not found in server lookup mapping");
    assert!(violation.at > Duration::hours(24));
    fires("leader_in_lookup", "version: 1.7.3", RENAME, "No cluster leader");
    passes("version: 2.0.1", RENAME);
    passes("version: 1.4.0", RENAME);
}

#[test]
fn lookup_matches_members_sees_a_lost_id_entry_too() {
    fires("lookup_matches_members", "version: 2.0.0", RENAME, "the address of the live server");
    let system = "version: 1.7.3, config: { autopilot: { cleanup_dead_servers: false } }";
    fires(
        "lookup_matches_members",
        system,
        "kill: s1, rename: s1, change_ip: s1, start: s1",
        "the node ID of the live server",
    );
}

#[test]
fn one_leader_per_term_breaks_when_a_history_is_split_by_hand() {
    let steps = "kill: servers, partition: [s1, s2], recover_peers: s1, recover_peers: s2, start: [s1, s2], wait: 1m";
    fires("one_leader_per_term", "version: 1.7.3", steps, "had won already");
}

#[test]
fn a_fresh_cluster_is_another_history_and_has_lost_the_writes() {
    let steps = "recreate: { node: servers, keep: [name, ip, id] }";
    fires("acked_writes_survive", "version: 1.7.3", steps, "empty servers bootstrapped a new cluster");
    assert!(runs("version: 1.7.3", steps, "").iter().all(|run| run.violation("one_leader_per_term").is_none()));
}

#[test]
fn leader_available_counts_from_the_loss_and_is_never_excused() {
    let violation = fires("leader_available", "version: 1.7.3", "wait: 7s, partition: [s1, s2, s3]", "is cut off");
    assert_eq!((violation.since, violation.at), (Duration::secs(7), Duration::secs(67)));
}

#[test]
fn stranded_clients_break_requests_members_and_the_catalog() {
    let steps = "recreate: { node: servers, keep: [] }";
    fires("requests_succeed", "version: 1.7.3", steps, "No known Consul servers");
    fires("members_converge", "version: 1.7.3", steps, "does not list the running");
    fires("catalog_matches_agents", "version: 1.7.3", steps, "the catalog has no node");
    fires("follow_up", "version: 1.7.3", steps, "a write fails");
}

#[test]
fn a_client_that_only_dials_out_flaps_and_never_settles() {
    let steps = "drop: { from: all, to: c1, port: 8301 }";
    let system = "version: 1.7.3, config: { reconnect_timeout: 10m }";
    fires("no_flapping", system, steps, "c1 dropped out of");
    fires("settles", system, steps, "still changing");
}

#[test]
fn restarts_are_not_flapping() {
    passes("version: 2.0.1", "repeat: { times: 5, steps: [restart: { node: c1, down: 20s }, wait: 20s] }");
}

#[test]
fn voters_match_wants_a_dead_voter_gone() {
    fires(
        "voters_match",
        "version: 1.7.3, config: { autopilot: { min_quorum: 3 } }",
        "kill: s3",
        "is no running server",
    );
    passes("version: 1.7.3", "kill: s3");
}

#[test]
fn a_cut_off_node_is_excused_for_as_long_as_the_fault_lasts() {
    passes("version: 2.0.1", "{ partition: [c1], for: 2h }");
    passes("version: 2.0.1", "partition: [follower], wait: 2h, heal: all");
}

#[test]
fn clusters_isolated_breaks_when_an_address_is_reused_unless_keys_or_datacenters_differ() {
    let scenario = |config: &str| {
        let clusters = format!("{{ a: {{ clients: 1 }}, b: {{ clients: 1, config: {config} }} }}");
        let steps = "destroy: a.c1, leave: b.c1, change_ip: { node: b.c1, to: a.c1 }, start: b.c1, wait: 2h";
        format!("consul: {{ version: 1.7.3, clusters: {clusters} }}\naftermath: false\nsteps: [{steps}]")
    };
    for (config, merges) in [("{}", true), ("{ datacenter: dc2 }", false), ("{ encrypt: abc }", false)] {
        let run = run_seed(&scenario(config), 0, false);
        assert_eq!(run.violation("clusters_isolated").is_some(), merges, "{config}: {run:#?}");
    }
}

#[test]
fn the_aftermaths_transfers_are_no_leader_changes() {
    let stable = "invariants: { stable: { holds: { leader_changes: { at_most: 0 } } } }";
    assert!(runs("version: 2.0.1", "restart: c1", stable).iter().all(|run| run.violations.is_empty()));
    assert!(runs("version: 2.0.1", "kill: leader", stable).iter().all(|run| run.violation("stable").is_some()));
}

#[test]
fn watching_changes_no_event() {
    let (steps, end) = ("kill: leader, wait: 3m..9m, start: servers, wait: 2h", "aftermath: false");
    let quiet = "invariants: { leader_available: off, requests_succeed: off, voters_match: { within: 1s } }";
    let digests = |rest: &str| runs("version: 1.7.3", steps, rest).iter().map(|run| run.digest).collect::<Vec<_>>();
    assert_eq!(digests(end), digests(&format!("{end}\n{quiet}")));
}

#[test]
fn quorum_kept_breaks_however_short_the_loss_and_not_for_an_election() {
    for (steps, reason) in [
        ("restart: { node: servers, down: 45s }", "0 of 3 voters run, and 2 are needed"),
        ("pause: [s1, s2], wait: 10ms, resume: [s1, s2]", "s1 is frozen, s2 is frozen"),
        ("{ partition: [s1, s2], for: 1s }", "1 of 3 voters can be reached"),
        ("kill: s1, until: { voters: 2 }, wait: 1s, restart: s2", "Autopilot had removed s1 while it was down"),
    ] {
        fires("quorum_kept", "version: 1.21.5", steps, reason);
    }
    passes("version: 1.21.5", "restart: leader");
    passes("version: 1.21.5, servers: 5", "restart: [s1, s2]");
}

#[test]
fn a_failure_names_what_keeps_agents_apart() {
    let system = "version: 1.21.5, config: { encrypt: one }";
    for (config, reason) in [
        ("encrypt: other", "cannot read each other's gossip"),
        ("datacenter: east", "are in different datacenters, east and dc1"),
        ("retry_join: []", "it has no `retry_join`, and no `join` step does it"),
    ] {
        for role in ["servers", "clients"] {
            fires("requests_succeed", system, &format!("add: {{ {role}: 1, config: {{ {config} }} }}"), reason);
        }
    }
}

#[test]
fn the_aftermath_breaks_nothing_and_heals_nothing() {
    let strict = "invariants: { leader_available: always, requests_succeed: always, members_converge: always }";
    assert!(runs("version: 1.21.5", "wait: 1s", strict).iter().all(|run| run.violations.is_empty()));
    for run in runs("version: 1.21.5", "restart: leader", strict) {
        assert!(run.violation("leader_available").unwrap().healed.unwrap() < Duration::secs(30));
    }
    assert_eq!(fires("leader_in_lookup", "version: 2.0.0", RENAME, "lacks its leader").healed, None);
}

#[test]
fn a_loss_of_data_dates_from_the_last_disk() {
    let violation = fires("acked_writes_survive", "version: 1.21.5", "wait: 5s, destroy: servers", "the last copy");
    assert_eq!(violation.since, Duration::secs(5));
}

#[test]
fn the_fresh_client_takes_what_the_leader_runs_with_and_not_what_it_has_yet_to_read() {
    passes("version: 1.21.5", "set_config: { node: servers, config: { datacenter: dc2 } }");
}
