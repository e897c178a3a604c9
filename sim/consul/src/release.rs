//! Consul's versions, and the upstream changes that tell them apart.

use churnsim_hashicorp::release::{Edition, Releases, Version, unsupported_hop};

pub const RELEASES: Releases =
    Releases { oldest: Version(0, 5, 0), newest: Version(2, 0, 1), recorded: &[Version(1, 7, 3)], basis };

fn basis(version: Version) -> &'static str {
    match version >= Version(1, 12, 0) {
        true => "libraries checked through Nomad, own rules on 1.7.3",
        false => "from source; checked on 1.7.3 only",
    }
}

/// Why HashiCorp does not support the step from this release to that one, if it does not.
pub fn upgrade_obstacle(from: Version, to: Version, edition: Edition) -> Option<String> {
    let is_long_term =
        |version: Version| edition == Edition::Enterprise && [(1, 15), (1, 18), (1, 21)].contains(&version.series());
    let is_documented =
        (Version(1, 2, 4)..Version(1, 7, 0)).contains(&from) && (Version(1, 6, 9)..Version(1, 7, 0)).contains(&to);
    let most = if is_long_term(from) && is_long_term(to) { 3 } else { 2 };
    let hops = series_number(to).saturating_sub(series_number(from));
    unsupported_hop(from, to, hops, if is_documented { hops } else { most })
}

/// Counts the release series: 0.9 is followed by 1.0, and 1.22 by 2.0.
fn series_number(version: Version) -> u32 {
    let first_of_major = [0, 10, 33].get(usize::from(version.0)).copied().unwrap_or(u32::from(version.0) * 100);
    first_of_major + u32::from(version.1)
}

churnsim_hashicorp::releases! {
    libraries: memberlist, serf, raft, autopilot, agent;
    lacks: autopilot.counts_future_voters, agent.autopilot_skips_departed;

    memberlist.veto_single_alive (0, 5, 1),
    memberlist.tcp_fallback (0, 6, 0),
    memberlist.lifeguard (0, 7, 0),
    memberlist.gossip_to_the_dead (0, 7, 2),
    memberlist.scaled_suspicion (0, 7, 2),
    memberlist.remember_the_dead (0, 8, 0),
    memberlist.left_state (1, 7, 0),
    memberlist.veto_skips_left (1, 7, 3),
    memberlist.forget_left (1, 11, 2) also (1, 10, 8) also (1, 9, 17),
    serf.forced_leave_event (0, 6, 0),
    serf.timed_intents (0, 7, 0),
    serf.replay_left_later (1, 1, 0),
    serf.prune (1, 6, 2),
    serf.store_leave_time (1, 8, 1) also (1, 7, 5) also (1, 6, 7),
    serf.leave_despite_timeouts (1, 11, 3),
    raft.logged_configuration (0, 7, 0),
    raft.raft_ids (1, 0, 0),
    raft.removed_never_stand (1, 11, 0) also (1, 10, 4),
    raft.non_voters_never_stand (1, 11, 2) also (1, 10, 7),
    raft.votes_need_membership (1, 13, 0),
    raft.non_voter_raises_term (1, 13, 4),
    raft.capped_heartbeat_back_off (1, 13, 4),
    raft.pre_vote (1, 21, 0),
    raft.pre_vote_for_own_leader (1, 21, 3),
    raft.pre_vote_keeps_timer (1, 21, 3),
    autopilot.autopilot (0, 8, 0),
    autopilot.promote_at_once (1, 0, 1),
    autopilot.remove_failed_non_voters (1, 2, 3),
    autopilot.min_quorum (1, 6, 2),
    autopilot.remove_any_minority (1, 7, 0),
    autopilot.autopilot_library (1, 9, 0),
    autopilot.autopilot_on_followers (1, 12, 0),
    agent.node_ids (0, 8, 0),
    agent.names_ignore_case (1, 11, 4),
    agent.bootstrap_asks_peers (0, 7, 0),
    agent.rpc_hold (0, 7, 0),
    agent.growing_rpc_back_off (1, 15, 0),
    agent.lookup_error (1, 9, 2) also (1, 8, 8) also (1, 7, 12),
    agent.reap_removes_server (1, 4, 3),
    agent.update_adds_to_lookup (1, 7, 3),
    agent.guarded_lookup_remove (2, 0, 1),
    agent.reconcile_despite_errors (0, 9, 3),
    agent.leave_drain (1, 0, 0),
    agent.transfer_on_leave (1, 11, 0) also (1, 10, 8) also (1, 8, 17),
    agent.reconcile_self (1, 9, 0);

    short_suspicion (0, 9, 0) "The suspicion multiplier is 4 by default, not 5",
    reclaim_dead_address (1, 5, 1) "A name that has been dead for 30 s may come back at a new address",
    leave_propagation (1, 1, 0) "An agent that leaves waits 3 s for the news to spread",
    raft_multiplier (0, 7, 0) "Raft's timeouts are scaled by `performance.raft_multiplier`, 5 by default",
    sync_local_only (0, 5, 1) "A full sync pushes services that the catalog lacks",
    coordinates (0, 6, 0) "Every agent sends its network coordinate to the leader every 15 to 30 s",
    server_list (0, 7, 0) "A client rotates through its servers, and does not pick one at random",
    client_leaves_on_term (0, 7, 0) "A client leaves on SIGTERM by default",
    sync_on_new_server (1, 0, 1) "A new server or leader brings a full sync, not just an earlier retry",
    catalog_rename (1, 2, 3) "A known node ID under a new name renames the catalog node, and a name is reserved for its ID",
    ignore_failed_unregistered (1, 5, 0) "A failed member that the catalog lacks is not registered",
    replace_failed_node (1, 5, 1) "A new node ID may take the name of a catalog node whose serfHealth is critical",
    stale_sync_reads (1, 5, 2) "A full sync may read from any server",
    update_adds_to_list (1, 7, 0) "EventMemberUpdate adds a server to a client's server list",
    keyring_on_clients (1, 12, 0) "A client takes `consul keyring` too",
    rejoin_age_limit (1, 15, 3) "A server that was down for longer than `server_rejoin_age_max` refuses to start",
}

#[cfg(test)]
mod tests {
    use churnsim_hashicorp::release::Behaviour as _;

    use super::*;

    #[test]
    fn a_backport_covers_only_later_patches_of_its_own_series() {
        let has_it = |text| Behaviour::of(Version::parse(text).unwrap()).serf.store_leave_time;
        assert_eq!(["1.6.7", "1.7.3", "1.7.5", "1.8.0", "1.8.1"].map(has_it), [true, false, true, false, true]);
    }

    #[test]
    fn an_upgrade_takes_two_releases_or_a_documented_path() {
        let is_supported = |from, to, edition| {
            upgrade_obstacle(Version::parse(from).unwrap(), Version::parse(to).unwrap(), edition).is_none()
        };
        for (from, to) in [("1.15.4", "1.17.9"), ("1.21.7", "2.0.1"), ("1.3.1", "1.6.10"), ("1.7.3", "1.7.3")] {
            assert!(is_supported(from, to, Edition::Community), "{from} to {to}");
        }
        for (from, to) in [("1.15.4", "1.18.0"), ("1.20.2", "2.0.0"), ("1.3.1", "1.7.3"), ("1.7.3", "1.7.2")] {
            assert!(!is_supported(from, to, Edition::Community), "{from} to {to}");
        }
        assert!(is_supported("1.15.4", "1.18.0", Edition::Enterprise));
        assert!(!is_supported("1.16.0", "1.19.0", Edition::Enterprise));
    }
}
