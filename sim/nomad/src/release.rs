//! Nomad's versions, and the upstream changes that tell them apart.

use churnsim_hashicorp::release::{Releases, Version, unsupported_hop};

pub const RELEASES: Releases = Releases {
    oldest: Version(1, 3, 0),
    newest: Version(2, 0, 5),
    recorded: &[Version(1, 11, 3), Version(1, 7, 7)],
    basis: |_| "from source; checked on 1.7.7 and 1.11.3",
};

/// Why HashiCorp does not support the step from this release to that one, if it does not.
pub fn upgrade_obstacle(from: Version, to: Version) -> Option<String> {
    // 1.11 is followed by 2.0.
    let series = |version: Version| u32::from(version.0) * 12 + u32::from(version.1);
    unsupported_hop(from, to, series(to).saturating_sub(series(from)), 2)
}

churnsim_hashicorp::releases! {
    libraries: memberlist, serf, raft, autopilot, agent;
    lacks:
        autopilot.counts_future_voters,
        autopilot.autopilot_on_followers,
        agent.names_ignore_case,
        agent.growing_rpc_back_off,
        agent.lookup_error,
        agent.guarded_lookup_remove,
        agent.reconcile_updates,
        agent.reconcile_despite_errors,
        agent.leave_drain,
        agent.transfer_on_leave;

    raft.votes_need_membership (1, 3, 3),
    raft.non_voter_raises_term (1, 4, 2) also (1, 3, 7),
    raft.capped_heartbeat_back_off (1, 4, 2) also (1, 3, 7),
    raft.pre_vote (1, 9, 0),
    autopilot.autopilot_library (1, 4, 0),
    agent.reap_removes_server (2, 0, 0),
    agent.update_adds_to_lookup (2, 0, 0),
    agent.autopilot_skips_departed (2, 0, 0);

    rejoin_is_optional (1, 5, 0) "`rejoin_after_leave` takes effect. Before, a server that had left always rejoined",
    force_leave_prune (1, 6, 3) "`server force-leave -prune` exists",
}
