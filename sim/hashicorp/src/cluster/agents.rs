//! What each running agent knows. It is read from the model's process, or from what a real one last said, so that
//! every condition and invariant is written once.

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{HostId, Hosts, Ip, Name, Network, NodeId, Power, Protocol, Sim, Time};
use derive_where::derive_where;

use super::fleet::Fleet;
use super::{Absence, ClusterId, Product};
use crate::raft::{Configuration, Raft, Server, ServerId, Term};
use crate::serf::Status;

/// A member, as one agent lists it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    pub ip: Ip,
    pub id: Option<NodeId>,
    pub status: Status,
    pub is_server: bool,
}

/// What a real agent said at one look.
#[derive_where(Clone, Default, PartialEq)]
pub struct Poll<P: Product> {
    pub members: BTreeMap<String, Listing>,
    /// The leader that a server follows, or is.
    pub leader: Option<Ip>,
    /// A leader's Raft configuration.
    pub servers: Vec<Server>,
    pub is_autopilot_healthy: bool,
    pub absence: Option<Absence>,
    pub own: P::Polled,
}

/// What is known of a real agent.
#[derive_where(Default)]
pub struct AgentStatus<P: Product> {
    pub poll: Poll<P>,
    pub configuration: Rc<Configuration>,
    /// Whether the last request through it worked.
    pub takes_requests: bool,
    /// Whether its last read found no leader, though it had one throughout.
    pub cannot_forward: bool,
}

/// A running server's Raft state. A real one shows no term, and its configuration only while it leads.
#[derive_where(Clone, Copy)]
pub struct RaftStatus<'a, P: Product> {
    pub host: HostId,
    pub id: ServerId,
    pub is_leader: bool,
    pub leader: Option<Ip>,
    pub term: Term,
    pub configuration: &'a Rc<Configuration>,
    pub model: Option<&'a Raft<P>>,
}

#[derive_where(Clone, Copy)]
pub struct Agents<'a, P: Product> {
    pub(super) sim: &'a Sim<P>,
    pub fleet: &'a Fleet<P>,
    pub(super) polled: Option<&'a BTreeMap<HostId, AgentStatus<P>>>,
}

impl<'a, P: Product> Agents<'a, P> {
    pub fn hosts(self) -> &'a Hosts {
        self.sim.hosts()
    }

    pub fn network(self) -> &'a Network {
        self.sim.network()
    }

    pub fn now(self) -> Time {
        self.sim.now()
    }

    pub fn handle(self, host: HostId) -> &'a str {
        self.hosts().handle(host)
    }

    pub fn label(self, host: HostId) -> String {
        self.hosts().label(host)
    }

    pub fn cluster(self, host: HostId) -> ClusterId {
        self.fleet[host].cluster
    }

    /// The simulation, unless the agents are real.
    pub fn simulation(self) -> Option<&'a Sim<P>> {
        self.polled.is_none().then_some(self.sim)
    }

    /// The model's process on the host, if it is running.
    pub fn model(self, host: HostId) -> Option<&'a P> {
        self.simulation()?.running(host)
    }

    /// What the real process on the host last said, if it is running.
    pub fn polled(self, host: HostId) -> Option<&'a AgentStatus<P>> {
        self.polled?.get(&host).filter(|_| self.hosts()[host].power == Power::Running)
    }

    /// A real agent counts from its first answer.
    pub fn is_running(self, host: HostId) -> bool {
        self.hosts()[host].power == Power::Running && self.polled.is_none_or(|polled| polled.contains_key(&host))
    }

    pub fn running(self) -> impl Iterator<Item = HostId> {
        self.hosts().ids().filter(move |&host| self.is_running(host))
    }

    pub fn running_in(self, cluster: ClusterId) -> impl Iterator<Item = HostId> {
        self.running().filter(move |&host| self.cluster(host) == cluster)
    }

    /// The model's running processes.
    pub fn models(self) -> impl Iterator<Item = (HostId, &'a P)> {
        self.hosts().ids().filter_map(move |host| Some((host, self.model(host)?)))
    }

    /// `None` unless the host is a running server.
    #[inline]
    pub fn raft(self, host: HostId) -> Option<RaftStatus<'a, P>> {
        if let Some(raft) = self.model(host).and_then(P::raft) {
            return Some(RaftStatus {
                host,
                id: raft.id(),
                is_leader: raft.is_leader(),
                leader: raft.leader(),
                term: raft.term(),
                configuration: raft.configuration(),
                model: Some(raft),
            });
        }
        let takes_part = |status: &&AgentStatus<P>| self.fleet.is_server(host) && status.poll.absence.is_none();
        let AgentStatus { poll, configuration, .. } = self.polled(host).filter(takes_part)?;
        let is_leader = poll.leader == Some(self.hosts()[host].started_as.ip);
        Some(RaftStatus {
            host,
            id: self.server_id(host),
            is_leader,
            leader: poll.leader,
            term: Term(0),
            configuration,
            model: None,
        })
    }

    /// Why a running server takes no part in Raft, or serves no request.
    pub fn absence(self, host: HostId) -> Option<Absence> {
        self.polled(host).map_or_else(|| self.model(host)?.absence(), |status| status.poll.absence)
    }

    /// Where an entry of a configuration says that its server is.
    pub fn ip_of(self, server: Server) -> Ip {
        server.locate(|name| self.hosts().locate(name))
    }

    /// Where that Raft calls the server.
    #[inline]
    pub fn address_of(self, raft: &Raft<P>, server: Server) -> Ip {
        raft.address_of(server, |name| self.hosts().locate(name))
    }

    pub fn servers(self, cluster: ClusterId) -> impl Iterator<Item = RaftStatus<'a, P>> {
        self.fleet.servers(cluster).iter().filter_map(move |&host| self.raft(host))
    }

    pub fn all_servers(self) -> impl Iterator<Item = RaftStatus<'a, P>> {
        self.fleet.clusters().flat_map(move |cluster| self.servers(cluster))
    }

    /// What Raft knows, or last knew, the host by.
    pub fn server_id(self, host: HostId) -> ServerId {
        let identity = self.hosts()[host].started_as;
        P::server_id(identity.ip, identity.id, self.rules(host))
    }

    /// The rules of the host's process, or else of its next one.
    pub fn rules(self, host: HostId) -> &'a P::Behaviour {
        self.sim.process(host).map_or(&self.fleet[host].rules, P::rules)
    }

    /// The server that a call from `from` to that address would reach.
    pub fn server_at(self, from: HostId, ip: Ip) -> Option<HostId> {
        match self.polled {
            None => self.sim.answerer(from, ip.port(P::PORT), Protocol::Tcp).map(|(host, _)| host),
            Some(_) => {
                self.sim.reached(from, ip.port(P::PORT), Protocol::Tcp).filter(|&host| self.raft(host).is_some())
            }
        }
    }

    /// The server that `caller` would reach for that entry of a configuration.
    #[inline]
    pub fn peer_of(self, caller: RaftStatus<'a, P>, server: Server) -> Option<RaftStatus<'a, P>> {
        let ip = match caller.model {
            Some(raft) => self.address_of(raft, server),
            None if !P::FINDS_PEERS_BY_ID => self.ip_of(server),
            // Raft finds a peer by its ID if gossip knows that, and else by its address.
            None => {
                let holder = self.all_servers().find(|peer| peer.id == server.id);
                holder.map_or(server.address.ip, |peer| self.hosts()[peer.host].started_as.ip)
            }
        };
        let is_trusted =
            |peer: &RaftStatus<P>| caller.model.zip(peer.model).is_none_or(|(own, other)| own.trusts(other));
        self.raft(self.server_at(caller.host, ip)?).filter(is_trusted)
    }

    /// What a running agent's gossip says of the member with that name.
    pub fn listing(self, viewer: HostId, name: Name) -> Option<Listing> {
        match self.polled(viewer) {
            Some(status) => status.poll.members.get(self.hosts().text(name)).copied(),
            None => self.model(viewer)?.listing(name),
        }
    }

    /// The status under which an agent lists a host's name. Present at another address counts as unknown.
    pub fn status_of(self, viewer: HostId, host: HostId) -> Option<Status> {
        let host = &self.hosts()[host];
        let member = self.listing(viewer, host.started_as.name)?;
        Some(member.status).filter(|status| !status.is_present() || member.ip == host.identity.ip)
    }

    /// Whether a leader found every server healthy at its last look.
    pub fn is_autopilot_healthy(self, host: HostId) -> bool {
        match self.polled(host) {
            Some(status) => status.poll.is_autopilot_healthy,
            None => self.model(host).and_then(P::autopilot).is_some_and(|autopilot| autopilot.is_healthy()),
        }
    }
}
