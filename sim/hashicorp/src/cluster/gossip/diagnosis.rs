//! Why servers do not bootstrap, and why two agents do not know each other.

use super::GossipProduct;
use crate::agent::Servers;
use crate::cluster::View;
use crate::cluster::{Cause, ClusterId};
use crate::serf::Status;
use churnsim_engine::{HostId, Protocol};

pub fn why_no_bootstrap<P: GossipProduct>(view: View<P>, cluster: ClusterId) -> String {
    let servers: Vec<(HostId, &P)> =
        view.servers(cluster).filter_map(|server| Some((server.host, view.model(server.host)?))).collect();
    let expecting =
        || servers.iter().map(|(host, agent)| (*host, agent.config.bootstrap_expect)).filter(|(_, count)| *count > 0);
    let Some((first, expected)) = expecting().next() else { return "none has `bootstrap_expect` set".to_owned() };
    if let Some((other, differing)) = expecting().find(|(_, count)| *count != expected) {
        return format!(
            "`bootstrap_expect` is {expected} on {} and {differing} on {}",
            view.label(first),
            view.label(other)
        );
    }
    if servers.len() < expected as usize {
        let run = if servers.len() == 1 { "server runs" } else { "servers run" };
        return format!("`bootstrap_expect` is {expected}, and only {} {run}", servers.len());
    }
    let apart = servers.iter().find_map(|&(other, _)| why_apart(view, other, first));
    apart.map_or_else(|| "they are still asking each other for their peers".to_owned(), |cause| cause.to_string())
}

pub fn why_apart<P: GossipProduct>(view: View<P>, host: HostId, other: HostId) -> Option<Cause> {
    let pair = [(host, view.model(host)?), (other, view.model(other)?)];
    let [(_, agent), (_, peer)] = pair;
    let lists = |viewer, listed| view.status_of(viewer, listed).is_some_and(Status::is_present);
    if lists(host, other) && lists(other, host) {
        return None;
    }
    let [one, two] = [host, other].map(|host| view.label(host));
    let either = |has_it: &dyn Fn(HostId, &P) -> bool| {
        pair.iter().find(|(host, agent)| has_it(*host, agent)).map(|(host, _)| view.label(*host))
    };
    let gossips = |protocol| view.network().answers(host, other, protocol, P::GOSSIP_PORT);
    let has_old_address = |viewer: &P, listed: &P| {
        viewer.listing(listed.me.name).is_some_and(|member| member.ip != listed.me.ip && member.status.is_present())
    };
    let understands = |one: &P, other: &P| one.serf.memberlist.understands(&other.serf.memberlist);
    Some(if !understands(agent, peer) || !understands(peer, agent) {
        Cause::GossipKeys(one, two)
    } else if agent.me.meta.datacenter != peer.me.meta.datacenter {
        Cause::Datacenters(one, two, agent.me.meta.datacenter.to_string(), peer.me.meta.datacenter.to_string())
    } else if let Some(loser) = either(&|_, agent| agent.serf.is_shut_down()) {
        Cause::NameLost(loser)
    } else if let Some(moved) = either(&|host, _| !view.hosts()[host].is_bound()) {
        Cause::AddressChanged(moved)
    } else if !gossips(Protocol::Tcp) || !gossips(Protocol::Udp) {
        Cause::NetworkFault(one, two)
    } else if agent.me.meta.id.is_some() && agent.me.meta.id == peer.me.meta.id {
        Cause::SameId(one, two)
    } else if agent.me.name == peer.me.name {
        Cause::SameName(one, two)
    } else if has_old_address(agent, peer) {
        Cause::NameElsewhere(two)
    } else if has_old_address(peer, agent) {
        Cause::NameElsewhere(one)
    } else if lists(host, other) || lists(other, host) {
        return None;
    } else {
        why_unjoined(view, pair)
    })
}

fn why_unjoined<P: GossipProduct>(view: View<P>, pair: [(HostId, &P); 2]) -> Cause {
    let present = |agent: &P| agent.serf.roster.servers().filter(|member| member.status.is_present()).count();
    let [first, second] = pair;
    let ((stray, agent), (other, _)) =
        if present(first.1) <= present(second.1) { (first, second) } else { (second, first) };
    let why = match agent.config.retry_join.is_empty() {
        true => "it has no `retry_join`",
        false if agent.is_joining() => "its `retry_join` reaches no member",
        false => "its `retry_join` ended at its first success",
    };
    Cause::NotJoined { stray: view.label(stray), other: view.label(other), why }
}
