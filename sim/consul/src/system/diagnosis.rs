//! Why a cluster has no leader, why two agents do not know each other, and why a write fails, in an operator's words.

use crate::peer::Servers;
use churnsim_engine::{HostId, Key, Power, Protocol};

use super::quorum::Quorum;
use super::setup::ClusterId;
use super::view::{Obstacle, View};
use crate::agent::Agent;
use crate::wire::GOSSIP_PORT;
use churnsim_hashicorp::cause_keys::{BACKLOG, LEADER, LOOKUP, PEERS, PROCESS, SERVERS, entry};

impl<'a> View<'a> {
    pub fn label(self, host: HostId) -> String {
        self.sim.hosts().label(host)
    }

    /// The voters that a leader would need: the committed ones, or before any the first that a server knows of.
    fn electorate(self, cluster: ClusterId) -> Option<Quorum<'a>> {
        let mut known = self.running_servers(cluster).map(|(.., raft)| raft.configuration());
        let first = known.find(|configuration| !configuration.servers().is_empty())?;
        Quorum::of(self, cluster).or_else(|| Some(Quorum::under(self, cluster, first)))
    }

    pub fn why_leaderless(self, cluster: ClusterId) -> String {
        if self.running_servers(cluster).next().is_none() {
            return "no server is running".to_owned();
        }
        match self.electorate(cluster) {
            None => format!(
                "the servers have no Raft data and have not bootstrapped, as {}",
                self.why_no_bootstrap(cluster)
            ),
            Some(quorum) if quorum.spare().is_none() => quorum.explain_loss(),
            Some(_) => self.why_unelected(cluster),
        }
    }

    fn why_no_bootstrap(self, cluster: ClusterId) -> String {
        let servers: Vec<(HostId, &Agent)> =
            self.running_servers(cluster).map(|(host, agent, _)| (host, agent)).collect();
        let expecting = || {
            servers.iter().map(|(host, agent)| (*host, agent.config.bootstrap_expect)).filter(|(_, count)| *count > 0)
        };
        let Some((first, expected)) = expecting().next() else { return "none has `bootstrap_expect` set".to_owned() };
        if let Some((other, differing)) = expecting().find(|(_, count)| *count != expected) {
            return format!(
                "`bootstrap_expect` is {expected} on {} and {differing} on {}",
                self.label(first),
                self.label(other)
            );
        }
        if servers.len() < expected as usize {
            let run = if servers.len() == 1 { "server runs" } else { "servers run" };
            return format!("`bootstrap_expect` is {expected}, and only {} {run}", servers.len());
        }
        let apart = servers.iter().find_map(|&(other, _)| self.why_apart(other, first));
        apart.unwrap_or_else(|| "they are still asking each other for their peers".to_owned())
    }

    /// For a cluster that has enough voters.
    fn why_unelected(self, cluster: ClusterId) -> String {
        let Some(last) = self.history.last_leader(cluster) else { return "no election has been won yet".to_owned() };
        let label = self.label(last);
        let fate = match (self.sim.hosts()[last].power, self.sim.running(last)) {
            (_, Some(agent)) if agent.raft().is_some_and(|raft| raft.is_leader() && !raft.takes_proposals()) => {
                return format!("the leader {label} is handing its leadership over");
            }
            (_, Some(_)) if self.leading(last).is_some() => {
                return format!("the leader {label} is waiting for its followers");
            }
            (_, Some(agent)) if agent.raft().is_some_and(|raft| raft.is_leader()) => "is followed by too few voters",
            (Power::Running, _) => "no longer leads",
            (Power::Paused, _) => "is frozen",
            (Power::Stopped, _) => "is down",
            (Power::Destroyed, _) => "is gone",
        };
        let empty = self.running_servers(cluster).find(|(.., raft)| raft.configuration().servers().is_empty());
        let hint =
            empty.map(|(host, ..)| format!(". The server {} has no Raft data, so it cannot stand", self.label(host)));
        format!("the last leader, {label}, {fate}, and no other has been elected{}", hint.unwrap_or_default())
    }

    pub fn leaderless_grounds(self, cluster: ClusterId) -> Vec<Key> {
        if let Some(quorum) = self.electorate(cluster).filter(|quorum| quorum.spare().is_none()) {
            return quorum.grounds();
        }
        let servers = self.fleet.servers(cluster).iter().flat_map(|&host| [Key::of(host, LEADER), Key::steps_on(host)]);
        servers.chain([Key::shared(PEERS), Key::network()]).collect()
    }

    /// What keeps two running agents out of one gossip pool. `None` if they are in one, or nothing shows why not.
    pub fn why_apart(self, host: HostId, other: HostId) -> Option<String> {
        let pair = [(host, self.sim.running(host)?), (other, self.sim.running(other)?)];
        let [(_, agent), (_, peer)] = pair;
        let lists = |viewer, listed| self.status_of(viewer, listed).is_some_and(|status| status.is_present());
        if lists(agent, other) && lists(peer, host) {
            return None;
        }
        let both = format!("{} and {}", self.label(host), self.label(other));
        let either = |has_it: &dyn Fn(HostId, &Agent) -> bool| {
            pair.iter().find(|(host, agent)| has_it(*host, agent)).map(|(host, _)| self.label(*host))
        };
        let gossips = |protocol| self.sim.network().answers(host, other, protocol, GOSSIP_PORT);
        let old_address = |viewer: &Agent, listed: &Agent| {
            viewer
                .serf
                .roster
                .member(listed.me.name)
                .is_some_and(|member| member.node.ip != listed.me.ip && member.status.is_present())
        };
        Some(if agent.serf.memberlist.config().key != peer.serf.memberlist.config().key {
            format!("{both} have different gossip keys (`encrypt`)")
        } else if agent.me.meta.datacenter != peer.me.meta.datacenter {
            format!("{both} are in different datacenters, {} and {}", agent.me.meta.datacenter, peer.me.meta.datacenter)
        } else if let Some(loser) = either(&|_, agent| agent.serf.is_shut_down()) {
            format!("{loser} lost the vote on its name, and gossips no more")
        } else if let Some(moved) = either(&|host, _| !self.sim.hosts()[host].is_bound()) {
            format!("the address of {moved} changed while it ran")
        } else if !gossips(Protocol::Tcp) || !gossips(Protocol::Udp) {
            format!("a network fault lies between {both}")
        } else if agent.me.meta.id.is_some() && agent.me.meta.id == peer.me.meta.id {
            format!("{both} have the same node ID")
        } else if agent.me.name == peer.me.name {
            format!("{both} have the same name")
        } else if old_address(agent, peer) || old_address(peer, agent) {
            let moved = if old_address(agent, peer) { other } else { host };
            format!("the name of {} is still alive at another address", self.label(moved))
        } else if lists(agent, other) || lists(peer, host) {
            return None;
        } else {
            self.why_unjoined(pair)
        })
    }

    fn why_unjoined(self, pair: [(HostId, &Agent); 2]) -> String {
        let present = |agent: &Agent| agent.serf.roster.servers().filter(|member| member.status.is_present()).count();
        let [first, second] = pair;
        let ((stray, agent), (other, _)) =
            if present(first.1) <= present(second.1) { (first, second) } else { (second, first) };
        let why = match agent.config.retry_join.is_empty() {
            true => "it has no `retry_join`",
            false if agent.is_joining() => "its `retry_join` reaches no member",
            false => "its `retry_join` ended at its first success",
        };
        format!("nobody has joined {} to {}: {why}, and no `join` step does it", self.label(stray), self.label(other))
    }

    /// What keeps an agent from its cluster's leader, or else from its servers, as a sentence to append.
    pub fn cause_of_isolation(self, host: HostId) -> String {
        let cluster = self.fleet[host].cluster;
        let cause = match self.leader(cluster) {
            Some(leader) => self.why_apart(host, leader.host),
            None => Some(self.why_leaderless(cluster)),
        };
        as_cause(cause)
    }

    pub fn explain(self, obstacle: Obstacle) -> String {
        let address = |ip| self.sim.hosts().label_address(ip);
        let (host, what) = match obstacle {
            Obstacle::NotRunning(host) => return format!("{} is not running", self.label(host)),
            Obstacle::NotInLookup(host, ip) => {
                let has_own_error = self.sim.process(host).is_some_and(|agent| agent.rules.lookup_error);
                let error =
                    if has_own_error { "Raft leader not found in server lookup mapping" } else { "No cluster leader" };
                return format!("{}'s lookup map lacks its leader, {} (\"{error}\")", self.label(host), address(ip));
            }
            Obstacle::NoServers(host) => (host, "knows no server (\"No known Consul servers\")".to_owned()),
            Obstacle::NoLeader(host) => (host, "knows no leader (\"No cluster leader\")".to_owned()),
            Obstacle::NoQuorum(host) => (host, "leads, but cannot reach a quorum".to_owned()),
            Obstacle::Unreachable(host, ip) => (host, format!("cannot reach the server {}", address(ip))),
        };
        format!("{} {what}{}", self.label(host), self.cause_of_isolation(host))
    }

    /// The state that an obstacle rests on.
    pub fn grounds(self, obstacle: Obstacle) -> Vec<Key> {
        match obstacle {
            Obstacle::NotRunning(host) => vec![Key::steps_on(host)],
            Obstacle::NoServers(host) => vec![Key::of(host, SERVERS), Key::of(host, PROCESS)],
            Obstacle::NoLeader(host) if self.leader_of(host).is_some() => {
                vec![Key::of(host, LEADER), Key::of(host, PROCESS), Key::network()]
            }
            Obstacle::NoLeader(host) | Obstacle::NoQuorum(host) => self.leaderless_grounds(self.fleet[host].cluster),
            Obstacle::NotInLookup(host, ip) => {
                let backlog =
                    self.sim.process(host).filter(|agent| !agent.is_up_to_date()).map(|_| Key::of(host, BACKLOG));
                [Key::of(host, entry(LOOKUP, ip)), Key::of(host, LEADER)].into_iter().chain(backlog).collect()
            }
            Obstacle::Unreachable(host, ip) => {
                vec![Key::of(host, entry("member", ip)), Key::steps_at(ip), Key::network()]
            }
        }
    }

    /// What `viewer` lists of `host`.
    pub fn member_key(self, viewer: HostId, host: HostId) -> Key {
        let hosts = self.sim.hosts();
        Key::of(viewer, entry("member", hosts.text(hosts[host].started_as.name)))
    }
}

/// A cause, as a sentence to append to what it caused.
pub fn as_cause(cause: Option<String>) -> String {
    cause.map(|cause| format!(". The cause: {cause}")).unwrap_or_default()
}
