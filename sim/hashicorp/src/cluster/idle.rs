//! The parts of a claim of idleness that concern Raft. Each shows that a periodic loop either finds
//! nothing to do, or fails as it did last time. Any doubt withdraws the claim, which costs only time.

use super::{Product, RaftStatus, View};
use crate::raft::Raft;

/// Whether a server that does not lead will stay as it is.
pub fn is_follower_idle<'a, P: Product>(view: View<'a, P>, server: RaftStatus<'a, P>) -> bool {
    let Some(ip) = server.leader else {
        return server.model.is_some_and(|raft| !raft.could_win(|voter| view.peer_of(server, voter)?.model));
    };
    // The leader's own check covers the rest.
    view.hosts().holder(ip).and_then(|leader| view.leading(leader)).is_some_and(|leader| {
        let mut followers = leader.raft.model.into_iter().flat_map(Raft::followers);
        followers.any(|(follower, _)| view.peer_of(leader.raft, follower).is_some_and(|peer| peer.host == server.host))
    })
}

/// Whether a quorum follows the leader, and each follower that it can reach has all its entries.
pub fn is_replication_idle<'a, P: Product>(view: View<'a, P>, leader: RaftStatus<'a, P>) -> bool {
    let Some(raft) = leader.model else { return false };
    let is_steady = |(server, is_caught_up)| {
        view.peer_of(leader, server).and_then(|peer| peer.model).is_none_or(|peer| {
            is_caught_up
                && peer.leader() == raft.leader()
                && peer.term() == raft.term()
                && peer.is_committed_through(raft)
        })
    };
    view.leading(leader.host).is_some() && raft.followers().all(is_steady)
}
