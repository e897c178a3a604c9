//! Questions about whole clusters at this instant, for conditions, invariants and the claim of idleness.

use std::ops::Deref;

use churnsim_engine::{HostId, Ip, Port, Power, Protocol, Rng};
use derive_where::derive_where;

use super::agents::Agents;
use super::past::Past;
use super::setup::{Members, Selection};
use super::{Absence, ClusterId, Product, RaftStatus, World};
use crate::operator::Route;
use crate::raft::{Configuration, Server};

/// A request is forwarded at most this often before it counts as going round in circles.
const MAX_HOPS: u32 = 3;

/// The agents, and what has been seen of them before.
#[derive_where(Clone, Copy)]
pub struct View<'a, P: Product> {
    agents: Agents<'a, P>,
    pub(super) past: &'a Past,
}

impl<'a, P: Product> Deref for View<'a, P> {
    type Target = Agents<'a, P>;

    fn deref(&self) -> &Self::Target {
        &self.agents
    }
}

/// A server that leads, and that a quorum follows.
#[derive_where(Clone, Copy)]
pub struct Leader<'a, P: Product> {
    pub host: HostId,
    pub raft: RaftStatus<'a, P>,
    /// Its configuration, or the one before for the moment that a change takes to reach the followers. No operator
    /// can act within that moment, so no step may.
    pub configuration: &'a Configuration,
    /// How many more of its voters could be lost.
    pub spare_voters: usize,
}

/// Why a write would fail, and at which agent.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Obstacle {
    NotRunning(HostId),
    NoServers(HostId),
    Absent(HostId, Absence),
    /// These two have the error that it gives.
    NoLeader(HostId, &'static str),
    NotInLookup(HostId, Ip, &'static str),
    Unreachable(HostId, Ip),
    /// It forwards to a server that does not take its requests.
    StaleLeader(HostId, Ip),
    NoQuorum(HostId),
    /// Of a real agent, that is all that is known.
    ProbeFails(HostId),
}

impl<'a, P: Product> View<'a, P> {
    pub fn of(world: &'a World<P>) -> Self {
        let state = &world.state;
        Self {
            agents: Agents { sim: &world.sim, fleet: &state.fleet, polled: state.polled.as_ref() },
            past: &state.past,
        }
    }

    /// The host as a leader, if a quorum that it can reach follows it.
    pub fn leading(self, host: HostId) -> Option<Leader<'a, P>> {
        let raft = self.raft(host).filter(|raft| raft.is_leader && self.model(host).is_none_or(P::is_established))?;
        let follower =
            |server| self.peer_of(raft, server).filter(|peer| peer.leader == raft.leader && peer.term == raft.term);
        let spare_voters = |configuration: &Configuration| {
            let followers = configuration.voters().filter(|&voter| voter.id == raft.id || follower(voter).is_some());
            followers.count().checked_sub(configuration.quorum())
        };
        let latest = raft.configuration;
        let [older, newer] = self.past.configurations(self.cluster(host));
        let lags = |&server: &Server| follower(server).is_some_and(|peer| peer.configuration == older);
        let is_spreading = newer == latest && !older.servers().is_empty() && latest.servers().iter().any(lags);
        let spare_of_latest = spare_voters(latest)?;
        Some(match is_spreading {
            true => Leader {
                host,
                raft,
                configuration: older,
                spare_voters: spare_of_latest.min(spare_voters(older).unwrap_or(0)),
            },
            false => Leader { host, raft, configuration: latest, spare_voters: spare_of_latest },
        })
    }

    /// The cluster's leader. If its servers have split into several Raft clusters, the one with the most voters.
    pub fn leader(self, cluster: ClusterId) -> Option<Leader<'a, P>> {
        let leaders = self.fleet.servers(cluster).iter().filter_map(|&host| self.leading(host));
        leaders.max_by_key(|leader| (leader.raft.configuration.voters().count(), leader.raft.term))
    }

    /// Whether a leader's newest configuration is still on its way to a follower.
    pub fn is_spreading_a_change(self) -> bool {
        let mut leaders = self.fleet.clusters().filter_map(|cluster| self.leader(cluster));
        leaders.any(|leader| *leader.configuration != **leader.raft.configuration)
    }

    pub fn leader_of(self, host: HostId) -> Option<Leader<'a, P>> {
        self.leader(self.cluster(host))
    }

    /// The host's entry in a leader's configuration: its ID at the address of its present or last process.
    pub fn entry_of(self, leader: Leader<P>, host: HostId) -> Option<Server> {
        let ip = self.hosts()[host].started_as.ip;
        leader.configuration.server(self.server_id(host)).filter(|&server| self.ip_of(server) == ip)
    }

    pub fn is_voter(self, leader: Leader<P>, host: HostId) -> bool {
        self.entry_of(leader, host).is_some_and(|server| server.is_voter)
    }

    /// The leader that a write through the host would reach now, given one retry.
    pub fn write_path(self, host: HostId) -> Result<HostId, Obstacle> {
        if let Some(absence) = self.absence(host) {
            return Err(Obstacle::Absent(host, absence));
        }
        if let Some(status) = self.polled(host) {
            // A step may have taken the leader, or the way to it, since the last probe.
            let is_reached = |server: RaftStatus<P>| {
                server.host == host || self.server_at(host, self.hosts()[server.host].started_as.ip).is_some()
            };
            let has_way = status.takes_requests && self.servers(self.cluster(host)).any(is_reached);
            let leader = self.all_servers().find_map(|server| self.leading(server.host)).filter(|_| has_way);
            return leader.map(|leader| leader.host).ok_or(Obstacle::ProbeFails(host));
        }
        let agent = self.model(host).ok_or(Obstacle::NotRunning(host))?;
        if self.fleet.is_server(host) {
            return self.forward(host, MAX_HOPS);
        }
        let mut tries = agent.servers_to_try().map(|ip| self.write_via(host, ip));
        let first = tries.next().unwrap_or(Err(Obstacle::NoServers(host)));
        first.or_else(|obstacle| tries.find(Result::is_ok).unwrap_or(Err(obstacle)))
    }

    /// The leader that a write from the host to the server at that address would reach.
    pub fn write_via(self, from: HostId, ip: Ip) -> Result<HostId, Obstacle> {
        self.forward(self.server_at(from, ip).ok_or(Obstacle::Unreachable(from, ip))?, MAX_HOPS)
    }

    fn forward(self, host: HostId, hops: u32) -> Result<HostId, Obstacle> {
        let agent = self.model(host).ok_or(Obstacle::NotRunning(host))?;
        match agent.route(self.hosts()) {
            Some(Route::Here) => {
                self.raft(host).filter(|&raft| self.can_commit(raft)).map(|_| host).ok_or(Obstacle::NoQuorum(host))
            }
            Some(Route::Leader(ip)) if hops > 0 => {
                let next = self.server_at(host, ip).ok_or(Obstacle::Unreachable(host, ip))?;
                match self.model(next).is_some_and(|next| next.takes_requests_of(agent)) {
                    true => self.forward(next, hops - 1),
                    false => Err(Obstacle::StaleLeader(host, ip)),
                }
            }
            Some(Route::NotInLookup(ip, error)) => Err(Obstacle::NotInLookup(host, ip, error)),
            Some(Route::Nowhere(error)) => Err(Obstacle::NoLeader(host, error)),
            Some(Route::Leader(_)) | None => Err(Obstacle::NoLeader(host, crate::agent::NO_LEADER)),
        }
    }

    fn can_commit(self, raft: RaftStatus<'a, P>) -> bool {
        let takes_entries = |&voter: &Server| {
            voter.id == raft.id || self.peer_of(raft, voter).is_some_and(|peer| peer.term <= raft.term)
        };
        raft.configuration.voters().filter(takes_entries).count() >= raft.configuration.quorum()
    }

    /// Whether faults leave the host no way at all to a quorum of the last leader's voters.
    pub fn is_cut_off(self, host: HostId) -> bool {
        let answers = |from, to, port: Port| match port == P::PORT {
            true => self.fleet.is_server(to) && self.network().answers(from, to, Protocol::Tcp, port),
            false => [Protocol::Udp, Protocol::Tcp]
                .into_iter()
                .any(|protocol| self.network().answers(from, to, protocol, port)),
        };
        let is_linked =
            |&other: &HostId| P::PORTS.iter().any(|&port| answers(host, other, port) || answers(other, host, port));
        let [_, newest] = self.past.configurations(self.cluster(host));
        let mut voters: Vec<HostId> =
            newest.voters().filter_map(|voter| self.hosts().holder(self.ip_of(voter))).collect();
        if voters.is_empty() {
            voters.extend(self.servers(self.cluster(host)).map(|server| server.host));
        }
        !voters.is_empty() && voters.iter().filter(|voter| is_linked(voter)).count() <= voters.len() / 2
    }

    pub(super) fn select(self, selection: Selection, rng: &mut Rng) -> Vec<HostId> {
        let is_chosen = |cluster: &ClusterId| selection.cluster.is_none_or(|chosen| chosen == *cluster);
        let clusters = self.fleet.clusters().filter(is_chosen);
        let existing = self.hosts().ids().filter(|&host| self.hosts()[host].power != Power::Destroyed);
        let existing = existing.filter(|&host| is_chosen(&self.cluster(host)));
        let is_follower = |&host: &HostId| self.raft(host).map_or(self.absence(host).is_some(), |raft| !raft.is_leader);
        let servers = self.fleet.clusters().filter(is_chosen).flat_map(|cluster| self.fleet.servers(cluster));
        let followers = servers.copied().filter(is_follower);
        match selection.members {
            Members::All => existing.collect(),
            Members::Servers => existing.filter(|&host| self.fleet.is_server(host)).collect(),
            Members::Clients => existing.filter(|&host| !self.fleet.is_server(host)).collect(),
            Members::Followers => followers.collect(),
            Members::Follower => rng.pick(&Vec::from_iter(followers)).copied().into_iter().collect(),
            Members::Leader => clusters.filter_map(|cluster| Some(self.leader(cluster)?.host)).collect(),
        }
    }
}
