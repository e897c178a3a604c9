//! Questions about the whole system at this instant, for conditions, invariants and the claim of idleness.

use crate::agent::Raft;
use churnsim_engine::{HostId, Ip, Power, Protocol, Rng, Sim};

use super::World;
use super::fleet::Fleet;
use super::history::History;
use super::setup::{ClusterId, Members, Selection};
use crate::agent::{Agent, CONSUL_SERVICE, Route};
use crate::config::Role;
use crate::wire::{GOSSIP_PORT, RPC_PORT};
use churnsim_hashicorp::raft::{Configuration, Server as Seat, ServerId};
use churnsim_hashicorp::serf::Status;

/// A request is forwarded at most this often before it counts as going round in circles.
const MAX_HOPS: u32 = 3;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub sim: &'a Sim<Agent>,
    pub fleet: &'a Fleet,
    pub history: &'a History,
}

/// A server that leads, and that a quorum follows.
#[derive(Clone, Copy)]
pub struct Leader<'a> {
    pub host: HostId,
    pub agent: &'a Agent,
    pub raft: &'a Raft,
    /// Its configuration, or the one before for the moment that a change takes to reach the followers. No operator
    /// can act within that moment, so no step may.
    pub configuration: &'a Configuration,
    /// How many more of its voters could be lost.
    pub spare_voters: usize,
}

/// Why a write would fail, and at which agent.
#[derive(Clone, Copy)]
pub enum Obstacle {
    NotRunning(HostId),
    NoServers(HostId),
    NoLeader(HostId),
    NotInLookup(HostId, Ip),
    Unreachable(HostId, Ip),
    NoQuorum(HostId),
}

impl<'a> View<'a> {
    pub fn of(world: &'a World) -> Self {
        Self { sim: &world.sim, fleet: &world.state.fleet, history: &world.state.history }
    }

    pub fn handle(self, host: HostId) -> &'a str {
        self.sim.hosts().handle(host)
    }

    pub fn running(self) -> impl Iterator<Item = (HostId, &'a Agent)> {
        self.sim.hosts().ids().filter_map(move |host| Some((host, self.sim.running(host)?)))
    }

    pub fn running_in(self, cluster: ClusterId) -> impl Iterator<Item = (HostId, &'a Agent)> {
        self.running().filter(move |(host, _)| self.fleet[*host].cluster == cluster)
    }

    pub fn running_servers(self, cluster: ClusterId) -> impl Iterator<Item = (HostId, &'a Agent, &'a Raft)> {
        self.fleet.servers(cluster).iter().filter_map(move |&host| {
            let agent = self.sim.running(host)?;
            Some((host, agent, agent.raft()?))
        })
    }

    pub fn all_running_servers(self) -> impl Iterator<Item = (HostId, &'a Agent, &'a Raft)> {
        self.fleet.clusters().flat_map(move |cluster| self.running_servers(cluster))
    }

    /// The server that a call from `from` to that address would reach.
    pub fn server_at(self, from: HostId, ip: Ip) -> Option<(HostId, &'a Agent)> {
        self.sim.answerer(from, ip.port(RPC_PORT), Protocol::Tcp)
    }

    /// The server that `raft`, on `from`, would reach for that seat.
    pub fn peer_of(self, from: HostId, raft: &Raft, seat: Seat) -> Option<&'a Raft> {
        self.server_at(from, raft.address_of(seat))?.1.raft()
    }

    /// The host as a leader, if a quorum that it can reach follows it.
    pub fn leading(self, host: HostId) -> Option<Leader<'a>> {
        let agent = self.sim.running(host)?;
        let raft = agent.raft().filter(|raft| raft.is_leader())?;
        let follows = |peer: &Raft| peer.leader() == Some(agent.me.ip) && peer.term() == raft.term();
        let spare_voters = |configuration: &Configuration| {
            let voters = configuration.voters();
            let followers =
                voters.filter(|&seat| seat.id == raft.id() || self.peer_of(host, raft, seat).is_some_and(follows));
            followers.count().checked_sub(configuration.quorum())
        };
        let ([older, newer], latest) = (self.history.configurations(self.fleet[host].cluster), raft.configuration());
        let lags = |&seat: &Seat| {
            self.peer_of(host, raft, seat).is_some_and(|peer| follows(peer) && peer.configuration() == older)
        };
        let configuration = if newer == latest && latest.servers().iter().any(lags) && !older.servers().is_empty() {
            older
        } else {
            latest
        };
        let spare_voters = spare_voters(latest)?.min(spare_voters(configuration).unwrap_or(0));
        Some(Leader { host, agent, raft, configuration, spare_voters })
    }

    /// The cluster's leader. If its servers have split into several Raft clusters, the one with the most voters.
    pub fn leader(self, cluster: ClusterId) -> Option<Leader<'a>> {
        let leaders = self.fleet.servers(cluster).iter().filter_map(|&host| self.leading(host));
        leaders.max_by_key(|leader| (leader.raft.configuration().voters().count(), leader.raft.term()))
    }

    pub fn leader_of(self, host: HostId) -> Option<Leader<'a>> {
        self.leader(self.fleet[host].cluster)
    }

    /// What Raft knows, or last knew, the host by.
    pub fn raft_id(self, host: HostId) -> ServerId {
        let identity = self.sim.hosts()[host].started_as;
        let rules = self.sim.process(host).map_or(&self.fleet[host].rules, |agent| &agent.rules);
        crate::peer::id_at(identity.ip, Some(identity.id), rules)
    }

    /// The host's seat in a leader's configuration: its ID at the address of its present or last process.
    pub fn seat(self, leader: Leader, host: HostId) -> Option<Seat> {
        let ip = self.sim.hosts()[host].started_as.ip;
        leader.configuration.server(self.raft_id(host)).filter(|seat| seat.address.ip == ip)
    }

    /// The status under which an agent lists a host's name. Present at another address counts as unknown.
    pub fn status_of(self, viewer: &Agent, host: HostId) -> Option<Status> {
        let host = &self.sim.hosts()[host];
        let member = viewer.serf.roster.member(host.started_as.name)?;
        Some(member.status).filter(|status| !status.is_present() || member.node.ip == host.identity.ip)
    }

    /// Whether a write through the host would succeed now, given one retry.
    pub fn write_path(self, host: HostId) -> Result<HostId, Obstacle> {
        let agent = self.sim.running(host).ok_or(Obstacle::NotRunning(host))?;
        if agent.server.is_some() {
            return self.forward(host, agent, MAX_HOPS);
        }
        let mut tries = agent.servers.within_one_retry().iter().map(|server| self.write_via(host, server.ip));
        let first = tries.next().unwrap_or(Err(Obstacle::NoServers(host)));
        first.or_else(|obstacle| tries.find(Result::is_ok).unwrap_or(Err(obstacle)))
    }

    /// The leader that a write from the host to the server at that address would reach.
    pub fn write_via(self, from: HostId, ip: Ip) -> Result<HostId, Obstacle> {
        let (host, server) = self.server_at(from, ip).ok_or(Obstacle::Unreachable(from, ip))?;
        self.forward(host, server, MAX_HOPS)
    }

    fn forward(self, host: HostId, server: &Agent, hops: u32) -> Result<HostId, Obstacle> {
        match (server.route(), server.raft()) {
            (Some(Route::Here), Some(raft)) => {
                let takes_entries = |peer: &Raft| peer.term() <= raft.term();
                let voters = raft.configuration().voters();
                let reached = voters
                    .filter(|&seat| seat.id == raft.id() || self.peer_of(host, raft, seat).is_some_and(takes_entries));
                if reached.count() >= raft.configuration().quorum() { Ok(host) } else { Err(Obstacle::NoQuorum(host)) }
            }
            (Some(Route::Leader(ip)), _) if hops > 0 => {
                let (next, leader) = self.server_at(host, ip).ok_or(Obstacle::Unreachable(host, ip))?;
                self.forward(next, leader, hops - 1)
            }
            (_, raft) => Err(match raft.and_then(|raft| raft.leader().filter(|&ip| raft.lookup.at(ip).is_none())) {
                Some(ip) => Obstacle::NotInLookup(host, ip),
                None => Obstacle::NoLeader(host),
            }),
        }
    }

    /// What the leader's catalog lacks of the host: `None` for the node itself at its address, or else a service.
    pub fn missing_from_catalog(self, leader: Leader, host: HostId) -> Option<Option<&'a str>> {
        let (record, agent) = (&self.sim.hosts()[host], self.sim.process(host));
        let lowered = || self.sim.hosts().known_name(&self.sim.hosts().text(record.started_as.name).to_lowercase());
        let folded = agent.map(|agent| agent.me.meta.folded).or_else(lowered);
        let node = folded.and_then(|folded| leader.raft.state().node(folded));
        let Some(node) = node.filter(|node| node.ip == record.started_as.ip) else { return Some(None) };
        let services = agent.map_or(&self.fleet[host].config.services[..], |agent| agent.syncer.services());
        let mut services =
            services.iter().map(|service| &**service).chain(self.fleet.is_server(host).then_some(CONSUL_SERVICE));
        services.find(|service| !node.has_service(service)).map(Some)
    }

    /// Whether faults leave the host no way at all to a quorum of the last leader's voters.
    pub fn is_cut_off(self, host: HostId) -> bool {
        let (cluster, network) = (self.fleet[host].cluster, self.sim.network());
        let ways = [(Protocol::Udp, GOSSIP_PORT), (Protocol::Tcp, GOSSIP_PORT), (Protocol::Tcp, RPC_PORT)];
        let is_linked = |other: &HostId| {
            let answers = |from, to, (protocol, port)| {
                (port != RPC_PORT || self.fleet.is_server(to)) && network.answers(from, to, protocol, port)
            };
            ways.into_iter().any(|way| answers(host, *other, way) || answers(*other, host, way))
        };
        let mut voters: Vec<HostId> = self.history.configurations(cluster)[1]
            .voters()
            .filter_map(|seat| self.sim.hosts().holder(seat.address.ip))
            .collect();
        if voters.is_empty() {
            voters.extend(self.running_servers(cluster).map(|(server, ..)| server));
        }
        !voters.is_empty() && voters.iter().filter(|voter| is_linked(voter)).count() <= voters.len() / 2
    }

    pub fn select(self, selection: Selection, rng: &mut Rng) -> Vec<HostId> {
        let is_chosen = |cluster: ClusterId| selection.cluster.is_none_or(|chosen| chosen == cluster);
        let hosts = self.sim.hosts();
        let existing =
            hosts.ids().filter(|&host| hosts[host].power != Power::Destroyed && is_chosen(self.fleet[host].cluster));
        let followers = || {
            let servers = self
                .all_running_servers()
                .filter(|(host, _, raft)| is_chosen(self.fleet[*host].cluster) && !raft.is_leader());
            servers.map(|(host, ..)| host).collect::<Vec<_>>()
        };
        match selection.members {
            Members::All => existing.collect(),
            Members::Servers => existing.filter(|&host| self.fleet[host].role == Role::Server).collect(),
            Members::Clients => existing.filter(|&host| self.fleet[host].role == Role::Client).collect(),
            Members::Followers => followers(),
            Members::Follower => rng.pick(&followers()).copied().into_iter().collect(),
            Members::Leader => self
                .fleet
                .clusters()
                .filter(|&cluster| is_chosen(cluster))
                .filter_map(|cluster| Some(self.leader(cluster)?.host))
                .collect(),
        }
    }
}
