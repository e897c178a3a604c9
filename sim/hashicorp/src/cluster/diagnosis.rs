//! Why a cluster has no leader and why a write fails, in an operator's words, and the state that this rests on.

use churnsim_engine::{HostId, Key, Power};

use super::quorum::Quorum;
use super::{Cause, ClusterId, Obstacle, Product, Reason, View};
use crate::cause_keys::{BACKLOG, LEADER, LOOKUP, MEMBER, PEERS, PROCESS, SERVERS, entry};
use crate::config::Config;

impl<'a, P: Product> View<'a, P> {
    /// The voters that a leader would need: the committed ones, or before any the first that a server knows of.
    fn electorate(self, cluster: ClusterId) -> Option<Quorum<'a, P>> {
        let committed = Quorum::of(self, cluster);
        if self.simulation().is_none() || committed.is_some() && self.servers(cluster).next().is_none() {
            return committed;
        }
        let first = self.servers(cluster).map(|raft| raft.configuration).find(|known| !known.servers().is_empty())?;
        committed.or_else(|| Some(Quorum::under(self, cluster, first)))
    }

    pub fn why_leaderless(self, cluster: ClusterId) -> Cause {
        match self.electorate(cluster) {
            _ if !self.fleet.servers(cluster).iter().any(|&host| self.is_running(host)) => Cause::NoServer,
            Some(quorum) if quorum.spare().is_none() => Cause::TooFewVoters(quorum.explain_loss()),
            _ if self.simulation().is_none() => Cause::Unelected("no leader is followed by a quorum".to_owned()),
            Some(_) => Cause::Unelected(self.why_unelected(cluster)),
            None => Cause::NoBootstrap(P::why_no_bootstrap(self, cluster)),
        }
    }

    /// For a cluster that has enough voters.
    fn why_unelected(self, cluster: ClusterId) -> String {
        let Some(last) = self.past.last_leader(cluster) else { return "no election has been won yet".to_owned() };
        let label = self.label(last);
        let still_leading = self.model(last).and_then(P::raft).filter(|raft| raft.is_leader());
        let fate = match (self.hosts()[last].power, still_leading) {
            (_, Some(raft)) if !raft.takes_proposals() => {
                return format!("the leader {label} is handing its leadership over");
            }
            (_, Some(_)) if self.leading(last).is_some() => {
                return format!("the leader {label} is waiting for its followers");
            }
            (_, Some(_)) => "is followed by too few voters",
            (Power::Running, _) => "no longer leads",
            (Power::Paused, _) => "is frozen",
            (Power::Stopped, _) => "is down",
            (Power::Destroyed, _) => "is gone",
        };
        let empty = self.servers(cluster).find(|raft| raft.configuration.servers().is_empty());
        let hint =
            empty.map(|raft| format!(". The server {} has no Raft data, so it cannot stand", self.label(raft.host)));
        format!("the last leader, {label}, {fate}, and no other has been elected{}", hint.unwrap_or_default())
    }

    pub fn leaderless_keys(self, cluster: ClusterId) -> Vec<Key> {
        if let Some(quorum) = self.electorate(cluster).filter(|quorum| quorum.spare().is_none()) {
            return quorum.cause_keys();
        }
        let servers = self.fleet.servers(cluster).iter().flat_map(|&host| [Key::of(host, LEADER), Key::steps_on(host)]);
        servers.chain([Key::shared(PEERS), Key::network()]).collect()
    }

    /// What keeps an agent from its cluster's leader.
    pub fn why_isolated(self, host: HostId) -> Option<Cause> {
        match self.leader_of(host) {
            Some(leader) => P::why_apart(self, host, leader.host),
            None => Some(self.why_leaderless(self.cluster(host))),
        }
    }

    pub fn explain(self, obstacle: Obstacle) -> Reason {
        let address = |ip| self.hosts().label_address(ip);
        let (host, what) = match obstacle {
            Obstacle::NotRunning(host) => (host, " is not running".to_owned()),
            Obstacle::NotInLookup(host, ip, error) => {
                (host, format!("'s lookup map lacks its leader, {} (\"{error}\")", address(ip)))
            }
            Obstacle::NoServers(host) => {
                (host, format!(" knows no server (\"No known {} servers\")", P::Config::PRODUCT))
            }
            Obstacle::Absent(host, absence) => (host, format!(" {absence}")),
            Obstacle::NoLeader(host, error) => (host, format!(" knows no leader (\"{error}\")")),
            Obstacle::StaleLeader(host, ip) => {
                (host, format!(" still forwards to {}, as of an earlier term", address(ip)))
            }
            Obstacle::NoQuorum(host) => (host, " leads, but cannot reach a quorum".to_owned()),
            Obstacle::Unreachable(host, ip) => (host, format!(" cannot reach the server {}", address(ip))),
            Obstacle::ProbeFails(host) => (host, " does not serve a consistent read".to_owned()),
        };
        let is_own_cause =
            matches!(obstacle, Obstacle::NotRunning(_) | Obstacle::Absent(..) | Obstacle::NotInLookup(..));
        let cause = if is_own_cause { None } else { self.why_isolated(host) };
        Reason { kind: obstacle.into(), text: format!("{}{what}", self.label(host)), cause }
    }

    /// The state that an obstacle rests on.
    pub fn cause_keys(self, obstacle: Obstacle) -> Vec<Key> {
        match obstacle {
            Obstacle::NotRunning(host) | Obstacle::ProbeFails(host) => vec![Key::steps_on(host)],
            Obstacle::Absent(host, _) => vec![Key::of(host, PROCESS)],
            Obstacle::StaleLeader(host, _) => vec![Key::of(host, PROCESS), Key::shared(LEADER), Key::network()],
            Obstacle::NoServers(host) => vec![Key::of(host, SERVERS), Key::of(host, PROCESS)],
            Obstacle::NoLeader(host, _) if self.leader_of(host).is_some() => {
                vec![Key::of(host, LEADER), Key::of(host, PROCESS), Key::network()]
            }
            Obstacle::NoLeader(host, _) | Obstacle::NoQuorum(host) => self.leaderless_keys(self.cluster(host)),
            Obstacle::NotInLookup(host, ip, _) => {
                let backlog = self.model(host).filter(|agent| agent.has_backlog()).map(|_| Key::of(host, BACKLOG));
                [Key::of(host, entry(LOOKUP, ip)), Key::of(host, LEADER)].into_iter().chain(backlog).collect()
            }
            Obstacle::Unreachable(host, ip) => {
                vec![Key::of(host, entry(MEMBER, ip)), Key::steps_at(ip), Key::network()]
            }
        }
    }

    /// What `viewer` lists of `host`.
    pub fn member_key(self, viewer: HostId, host: HostId) -> Key {
        Key::of(viewer, entry(MEMBER, self.hosts().text(self.hosts()[host].started_as.name)))
    }
}
