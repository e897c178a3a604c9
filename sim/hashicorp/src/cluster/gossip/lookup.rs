//! The invariants on a server's lookup map.

use crate::cause_keys::{BACKLOG, LOOKUP};
use crate::cluster::invariants::within;
use crate::cluster::{Clusters, Obstacle, Reason, View, World};
use churnsim_engine::{HostId, Key};
use churnsim_scenario::{Findings, Invariant};

use super::GossipProduct;
use crate::agent::{Lookup, NO_LEADER, Peer, Servers};
use crate::operator::Route;
use crate::raft::ServerId;

impl<P: GossipProduct> Clusters<P> {
    pub const LEADER_IN_LOOKUP: Invariant<Self> = within(
        0,
        "leader_in_lookup",
        "A server whose Raft leader is alive at that address, by the gossip events that it has handled, has it in its \
     lookup map",
        leader_in_lookup,
    );

    pub const LOOKUP_MATCHES_MEMBERS: Invariant<Self> = within(
        1,
        "lookup_matches_members",
        "Each server's lookup map holds just the servers that it sees alive",
        lookup_matches_members,
    );
}

#[derive(derive_more::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Mismatch<'a> {
    #[display("{_0} has no lookup entry for the address of the live server {_1}")]
    AddressMissing(&'a str, &'a Peer),
    #[display("{_0} has no lookup entry for the node ID of the live server {_1}")]
    IdMissing(&'a str, &'a Peer),
    #[display("{_0} still has a lookup entry for the departed server {_1}")]
    StaleEntry(&'a str, &'a Peer),
}

fn leader_in_lookup<P: GossipProduct>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    // Of real agents, only a failure that lasts can be seen.
    if view.simulation().is_none() {
        findings.cannot_see();
    }
    for server in view.all_servers().filter(|server| !server.is_leader) {
        let Some(obstacle) = lost_leader(view, server.host) else { continue };
        findings.report(server.host, || {
            let reason = view.explain(obstacle);
            Reason { text: format!("{}, though gossip lists it as alive", reason.text), ..reason }
        });
        findings.because(|| view.cause_keys(obstacle));
    }
}

/// What keeps a follower from forwarding to a leader that it lists as present.
fn lost_leader<P: GossipProduct>(view: View<P>, host: HostId) -> Option<Obstacle> {
    if let Some(status) = view.polled(host) {
        let leader = status.poll.leader.filter(|_| status.cannot_forward)?;
        return Some(Obstacle::NotInLookup(host, leader, NO_LEADER));
    }
    // With no event waiting, what the handler has seen is what Serf lists.
    let agent = view.model(host).filter(|agent| !agent.has_backlog())?;
    let Route::NotInLookup(ip, error) = agent.route(view.hosts())? else { return None };
    let is_listed = agent.serf.roster.servers().any(|member| member.node.ip == ip && member.status.is_present());
    is_listed.then_some(Obstacle::NotInLookup(host, ip, error))
}

fn lookup_matches_members<P: GossipProduct>(world: &World<P>, findings: &mut Findings) {
    let view = View::of(world);
    if view.simulation().is_none() {
        return findings.cannot_see();
    }
    for server in view.all_servers() {
        let Some((agent, raft)) = view.model(server.host).zip(server.model) else { continue };
        if let Some(mismatch) = mismatch(|| view.handle(server.host), agent, &raft.lookup) {
            findings.report(server.host, || Reason::of(mismatch));
            findings.because(|| [Key::of(server.host, if agent.is_asking_for_peers() { BACKLOG } else { LOOKUP })]);
        }
    }
}

/// An ID that no server has any more is never asked for, so its entry does not count.
fn mismatch<'a, P: GossipProduct>(
    handle: impl Fn() -> &'a str,
    agent: &'a P,
    lookup: &'a Lookup,
) -> Option<Mismatch<'a>> {
    let roster = &agent.serf.roster;
    for peer in roster.servers().filter(|member| member.status.is_present()).map(|member| &member.node) {
        if lookup.at(peer.ip).is_none_or(|held| held.name != peer.name) {
            return Some(Mismatch::AddressMissing(handle(), peer));
        }
        if P::FINDS_PEERS_BY_ID && peer.meta.id.is_some_and(|id| lookup.address_of(ServerId::Node(id)) != Some(peer.ip))
        {
            return Some(Mismatch::IdMissing(handle(), peer));
        }
    }
    let is_alive = |held: &Peer| agent.listing(held.name).is_some_and(|it| it.status.is_present() && it.ip == held.ip);
    Some(Mismatch::StaleEntry(handle(), lookup.servers().iter().find(|held| !is_alive(held))?))
}
