//! Whether enough voters run and reach each other, and what became of the others.

use churnsim_engine::{Key, Power};
use derive_where::derive_where;

use super::{ClusterId, Product, RaftStatus, View};
use crate::cause_keys::{PEERS, REMOVAL, entry};
use crate::raft::{Configuration, Server};

/// The most voters that one message accounts for.
const LISTED: usize = 4;

/// The largest group of a configuration's voters that one of them reaches.
#[derive_where(Clone, Copy)]
pub struct Quorum<'a, P: Product> {
    view: View<'a, P>,
    cluster: ClusterId,
    configuration: &'a Configuration,
    /// The voter that reaches them, itself included.
    hub: Option<RaftStatus<'a, P>>,
    reached: usize,
}

impl<'a, P: Product> Quorum<'a, P> {
    /// That of the newest committed configuration, once there is one.
    pub fn of(view: View<'a, P>, cluster: ClusterId) -> Option<Self> {
        let known = Self::under(view, cluster, view.past.committed(cluster)?);
        // A change is committed once a majority holds it, a moment before the leader hears of that.
        let newest = &*view.past.configurations(cluster)[1];
        let holds_newest = |raft: &RaftStatus<P>| **raft.configuration == *newest && newest.has_vote(raft.id);
        let holders = || view.servers(cluster).filter(holds_newest).count();
        let is_newer = known.configuration != newest && holders() >= newest.quorum();
        Some(if is_newer { Self::under(view, cluster, newest) } else { known })
    }

    pub fn under(view: View<'a, P>, cluster: ClusterId, configuration: &'a Configuration) -> Self {
        let mut best = Self { view, cluster, configuration, hub: None, reached: 0 };
        let voters = configuration.voters().count();
        for raft in view.servers(cluster).filter(|raft| configuration.has_vote(raft.id)) {
            let mut quorum = Self { hub: Some(raft), ..best };
            quorum.reached = configuration.voters().filter(|&voter| quorum.reaches(voter)).count();
            if quorum.reached > best.reached {
                best = quorum;
            }
            if best.reached == voters {
                break;
            }
        }
        best
    }

    /// How many more voters could be lost, or `None` if too few are left.
    pub fn spare(self) -> Option<usize> {
        self.reached.checked_sub(self.configuration.quorum())
    }

    fn reaches(self, voter: Server) -> bool {
        self.hub.is_some_and(|raft| {
            voter.id == raft.id || self.view.peer_of(raft, voter).is_some_and(|peer| peer.id == voter.id)
        })
    }

    fn absent(self) -> impl Iterator<Item = Server> {
        self.configuration.voters().filter(move |&voter| !self.reaches(voter))
    }

    fn is_running(self, voter: Server) -> bool {
        self.view.servers(self.cluster).any(|raft| raft.id == voter.id)
    }

    /// Such as `1 of 2 voters runs, and 2 are needed: s2 is down. Autopilot had removed s1 while it was down`.
    pub fn explain_loss(self) -> String {
        let voters = self.configuration.voters().count();
        let needed = self.configuration.quorum();
        let is_split = self.absent().any(|voter| self.is_running(voter));
        let verb = match (is_split, self.reached) {
            (true, _) => "can be reached",
            (false, 1) => "runs",
            (false, _) => "run",
        };
        let mut fates: Vec<String> = self.absent().map(|voter| self.fate(voter)).collect();
        fates.sort();
        fates.truncate(LISTED);
        let of_voters = format!("{} of {voters} {}", self.reached, if voters == 1 { "voter" } else { "voters" });
        let are_needed = format!("{needed} {} needed", if needed == 1 { "is" } else { "are" });
        let outsiders: String = self.outsiders().take(LISTED).map(|sentence| format!(". {sentence}")).collect();
        format!("{of_voters} {verb}, and {are_needed}: {}{outsiders}", fates.join(", "))
    }

    /// Why a voter does not count.
    pub fn fate(self, voter: Server) -> String {
        let hosts = self.view.hosts();
        let Some(host) = self.view.past.owner(voter.id) else {
            return format!("the voter that was {} is gone", hosts.label_address(voter.address.ip));
        };
        if let Some(absence) = self.view.absence(host) {
            return format!("{} {absence}", hosts.label(host));
        }
        let record = &hosts[host];
        let what = match record.power {
            Power::Destroyed => "is gone",
            Power::Stopped => "is down",
            Power::Paused => "is frozen",
            Power::Running if !self.is_running(voter) => "came back as another server",
            Power::Running if !record.is_bound() => "has lost its address",
            Power::Running if record.started_as.ip != self.view.ip_of(voter) => {
                "is at an address that the others do not know"
            }
            Power::Running if self.view.network().has_faults() => "is cut off",
            Power::Running => "is called at a wrong address",
        };
        format!("{} {what}", hosts.label(host))
    }

    /// A sentence on each server that might be taken for a voter, and is none.
    fn outsiders(self) -> impl Iterator<Item = String> {
        self.view.fleet.servers(self.cluster).iter().filter_map(move |&host| {
            let hosts = self.view.hosts();
            let was_voter = self.configuration.voters().any(|voter| self.view.past.owner(voter.id) == Some(host));
            let label = hosts.label(host);
            match self.view.past.evictions.get(&host) {
                _ if was_voter || hosts[host].power == Power::Destroyed => None,
                Some(eviction) if eviction.was_running => Some(format!("Autopilot had removed {label} as failed")),
                Some(_) => Some(format!("Autopilot had removed {label} while it was down")),
                None => (hosts[host].power == Power::Running).then(|| format!("The server {label} has no vote")),
            }
        })
    }

    /// The state that the loss rests on.
    pub fn cause_keys(self) -> Vec<Key> {
        let past = self.view.past;
        let steps =
            self.absent().map(|voter| past.owner(voter.id).map_or(Key::steps_at(voter.address.ip), Key::steps_on));
        let removals = past.evictions.values().map(|eviction| Key::shared(entry(REMOVAL, eviction.ip)));
        let network = self.view.network().has_faults().then(Key::network);
        steps.chain(removals).chain(network).chain([Key::shared(PEERS)]).collect()
    }
}
