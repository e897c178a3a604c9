//! Questions about the whole cluster, answered from what each agent last said.

use churnsim_engine::{HostId, Ip, Power, Protocol, Rng};
use churnsim_scenario::Driver;

use super::api::{Member, Seat, ip_of};
use super::lookout::Sight;
use super::rig::Rig;
use crate::system::setup::{ClusterId, Members, Selection};
use crate::wire::RPC_PORT;
use churnsim_hashicorp::serf::Status;

/// A server that leads, and that a quorum follows.
#[derive(Clone, Copy)]
pub struct Leader<'a> {
    pub host: HostId,
    pub sight: &'a Sight,
    /// How many more of its voters could be lost.
    pub spare_voters: usize,
}

impl Sight {
    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    /// The other server that this one follows, if gossip lists it as present and this one is not leaving.
    pub fn live_leader(&self, own: Ip) -> Option<&Member> {
        let listed_at = |ip| self.members.iter().filter(move |member| member.is_server() && member.is_at(ip));
        listed_at(own).find(|me| me.status() == Some(Status::Alive))?;
        listed_at(self.leader.filter(|&ip| ip != own)?).find(|leader| leader.status().is_some_and(Status::is_present))
    }

    pub fn voters(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.voter)
    }
}

impl Rig {
    pub fn handle(&self, host: HostId) -> &str {
        self.hosts().handle(host)
    }

    /// The name that the host last ran under.
    pub fn name(&self, host: HostId) -> &str {
        self.hosts().text(self.hosts()[host].started_as.name)
    }

    pub fn cluster(&self, host: HostId) -> ClusterId {
        self.ledger.state.fleet[host].cluster
    }

    pub fn clusters(&self) -> impl Iterator<Item = ClusterId> + use<> {
        self.ledger.state.fleet.clusters()
    }

    pub fn is_server(&self, host: HostId) -> bool {
        self.ledger.state.fleet.is_server(host)
    }

    /// What a running agent last said.
    pub fn sight(&self, host: HostId) -> Option<&Sight> {
        self.agents.get(&host).filter(|_| self.hosts()[host].power == Power::Running)?.sight.as_ref()
    }

    pub fn running(&self) -> impl Iterator<Item = (HostId, &Sight)> {
        self.agents.keys().filter_map(|&host| Some((host, self.sight(host)?)))
    }

    pub fn running_in(&self, cluster: ClusterId) -> impl Iterator<Item = (HostId, &Sight)> {
        self.running().filter(move |(host, _)| self.cluster(*host) == cluster)
    }

    pub fn running_servers(&self, cluster: ClusterId) -> impl Iterator<Item = HostId> {
        self.running_in(cluster).map(|(host, _)| host).filter(|&host| self.is_server(host))
    }

    /// Whether the firewall lets a call through.
    fn reaches(&self, from: HostId, to: HostId) -> bool {
        let are_bound = self.hosts()[from].is_bound() && self.hosts()[to].is_bound();
        from == to || are_bound && self.ledger.sim.network().answers(from, to, Protocol::Tcp, RPC_PORT)
    }

    fn claims_lead(&self, host: HostId) -> bool {
        self.sight(host).is_some_and(|sight| sight.leader == Some(self.hosts()[host].started_as.ip))
    }

    /// The host as a leader, if a quorum that it can reach follows it.
    pub fn leading(&self, host: HostId) -> Option<Leader<'_>> {
        let sight = self.sight(host).filter(|_| self.claims_lead(host))?;
        let follows = |seat: &&Seat| {
            self.running().any(|(peer, seen)| {
                let record = self.hosts()[peer].started_as;
                // Raft finds a peer by its ID if gossip knows that, and else by its address.
                let is_seated = record.id.to_string() == seat.id || record.ip == ip_of(seat.address);
                is_seated && seen.leader == sight.leader && self.reaches(host, peer)
            })
        };
        let spare_voters = sight.voters().filter(follows).count().checked_sub(sight.voters().count() / 2 + 1)?;
        Some(Leader { host, sight, spare_voters })
    }

    /// The cluster's leader. If its servers have split into several Raft clusters, the one with the most voters.
    pub fn leader(&self, cluster: ClusterId) -> Option<Leader<'_>> {
        self.running_servers(cluster)
            .filter_map(|host| self.leading(host))
            .max_by_key(|leader| leader.sight.voters().count())
    }

    /// The host's seat in a leader's configuration: its ID at the address of its present or last process.
    pub fn seat<'a>(&self, leader: Leader<'a>, host: HostId) -> Option<&'a Seat> {
        let identity = self.hosts()[host].started_as;
        leader.sight.seats.iter().find(|seat| seat.id == identity.id.to_string() && ip_of(seat.address) == identity.ip)
    }

    /// The status under which an agent lists a host's name. Present at another address counts as unknown.
    pub fn status_of(&self, viewer: &Sight, host: HostId) -> Option<Status> {
        let member = viewer.member(self.name(host))?;
        member.status().filter(|status| !status.is_present() || member.is_at(self.hosts()[host].identity.ip))
    }

    /// Whether the last probe through the host worked, and a step has not taken the leader or the way since.
    pub fn takes_requests(&self, host: HostId) -> bool {
        let cluster = self.cluster(host);
        self.sight(host).is_some()
            && self.agents[&host].takes_requests
            && self.running().any(|(server, _)| self.leading(server).is_some())
            && self.running_servers(cluster).any(|server| self.reaches(host, server))
    }

    /// What the leader's catalog lacks of the host, in words.
    pub fn missing_from_catalog(&self, leader: Leader, host: HostId) -> Option<String> {
        let (handle, address) = (self.handle(host), self.hosts()[host].started_as.ip.to_string());
        let mut nodes = leader.sight.catalog.iter();
        let Some(node) = nodes.find(|node| node.node.eq_ignore_ascii_case(self.name(host)) && node.address == address)
        else {
            return Some(format!("the catalog has no node for {handle} at its address"));
        };
        let mut wanted: Vec<&str> = match self.agents.get(&host).and_then(|agent| agent.sight.as_ref()) {
            Some(sight) => sight.services.iter().map(String::as_str).collect(),
            None => self.ledger.state.fleet[host].config.services.iter().map(|service| &**service).collect(),
        };
        wanted.extend(self.is_server(host).then_some(crate::agent::CONSUL_SERVICE));
        let lacking = wanted.into_iter().find(|id| !node.services.iter().flatten().any(|service| service.id == *id))?;
        Some(format!("the catalog lacks {handle}'s service {lacking}"))
    }

    pub fn members_of(&self, selection: Selection, rng: &mut Rng) -> Vec<HostId> {
        let clusters = || self.clusters().filter(|&cluster| selection.cluster.is_none_or(|chosen| chosen == cluster));
        let existing =
            self.ledger.existing_hosts().into_iter().filter(|&host| clusters().any(|own| own == self.cluster(host)));
        let followers = || {
            let servers = clusters().flat_map(|cluster| self.running_servers(cluster));
            servers.filter(|&host| !self.claims_lead(host)).collect::<Vec<_>>()
        };
        match selection.members {
            Members::All => existing.collect(),
            Members::Servers => existing.filter(|&host| self.is_server(host)).collect(),
            Members::Clients => existing.filter(|&host| !self.is_server(host)).collect(),
            Members::Followers => followers(),
            Members::Follower => rng.pick(&followers()).copied().into_iter().collect(),
            Members::Leader => clusters().filter_map(|cluster| Some(self.leader(cluster)?.host)).collect(),
        }
    }

    /// The cluster of the host that last started under that name.
    pub fn cluster_named(&self, name: &str) -> Option<ClusterId> {
        Some(self.cluster(self.ledger.state.fleet.host_named(self.hosts().known_name(name)?)?))
    }
}
