//! Vault's versions, and the upstream changes that tell them apart.

use churnsim_hashicorp::release::{Releases, Version};

pub const RELEASES: Releases = Releases {
    oldest: Version(1, 15, 0),
    newest: Version(2, 0, 1),
    recorded: &[Version(2, 0, 1), Version(1, 19, 0)],
    basis: |_| "from source; checked on 1.19.0 and 2.0.1",
};

churnsim_hashicorp::releases! {
    libraries: raft, autopilot;
    lacks: autopilot.autopilot_on_followers;

    raft.non_voter_raises_term (1, 16, 0),
    raft.pre_vote (1, 18, 0);

    removed_node_seals (1, 19, 0) "A node that finds itself removed seals itself, and stays out until it is wiped",
    needs_mlock_decision (1, 20, 0) "A node does not start unless its config has `disable_mlock`",
}
