//! The parts of a claim of idleness that concern Raft and autopilot. Each shows that a periodic loop either finds
//! nothing to do, or fails as it did last time. Any doubt withdraws the claim, which costs only time.

use churnsim_engine::Duration;

use super::{Product, RaftStatus, View};
use crate::autopilot::KnownServers;
use crate::raft::Raft;

/// An idle leader sends at least this often.
const LONGEST_SILENCE: Duration = Duration::millis(100);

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

/// Whether a leader's replication and its autopilot have nothing to do. `known` is what autopilot is told of the servers.
pub fn is_leader_idle<'a, P: Product>(
    view: View<'a, P>,
    leader: RaftStatus<'a, P>,
    known: &impl KnownServers,
    latency: Duration,
) -> bool {
    let Some((raft, autopilot)) = leader.model.zip(view.model(leader.host).and_then(P::autopilot)) else {
        return false;
    };
    let is_sampling = autopilot.is_sampling(raft);
    let is_steady = |(server, is_caught_up)| {
        let peer = view.peer_of(leader, server).and_then(|peer| peer.model);
        let follows = |peer: &Raft<P>| {
            is_caught_up
                && peer.leader() == raft.leader()
                && peer.term() == raft.term()
                && peer.is_committed_through(raft)
        };
        if !peer.is_none_or(follows) {
            return false;
        }
        let mut candidates = autopilot.candidates(known, server.id);
        let member = candidates.next();
        let is_healthy = peer.is_some() && member.is_some_and(|member| autopilot.is_alive(member));
        let is_asked_elsewhere = member.is_some_and(|member| member.ip != raft.address_of(server));
        let is_judged_rightly = is_healthy == autopilot.healthy_since(server.id).is_some();
        !is_sampling
            || candidates.next().is_none()
                && !is_asked_elsewhere
                && is_judged_rightly
                && (server.is_voter || !is_healthy)
    };
    let is_prompt = P::config(raft.state()).is_none_or(|config| {
        let is_sampled = !raft.rules().raft_ids || autopilot.sampled() == raft.configuration().servers().len();
        is_sampled && LONGEST_SILENCE + latency * 2 <= config.last_contact_threshold && config.max_trailing_logs >= 2
    });
    // A sample that spans the election can find the new leader itself behind. The next one mends that.
    let judges_itself_rightly = !is_sampling
        || autopilot.healthy_since(raft.id()).is_some()
        || !autopilot.candidates(known, raft.id()).any(|member| autopilot.is_alive(member));
    is_prompt
        && judges_itself_rightly
        && view.leading(leader.host).is_some()
        && raft.followers().all(is_steady)
        && !autopilot.may_remove_dead_servers(raft, known)
}
