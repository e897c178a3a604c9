//! What invariants need to know of the past, gathered from the agents' reports.

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{HostId, Name, Sim};

use super::flaps::{Flaps, Place};
use super::fleet::Fleet;
use super::setup::ClusterId;
use crate::agent::{Agent, WriteId};
use crate::peer::Peer;
use crate::raft::{self, Configuration, Term};
use crate::serf::MemberEvent;
use crate::wire::{Presence, Report};

#[derive(Clone, Default)]
struct ClusterHistory {
    acknowledged: Vec<(WriteId, String)>,
    /// The last leader elected, if it lacked an acknowledged write, and that write's key.
    loss: Option<(HostId, String)>,
    /// The last two configurations that a leader had, the older first.
    configurations: [Rc<Configuration>; 2],
}

pub struct History {
    clusters: Vec<ClusterHistory>,
    last_write: WriteId,
    /// The elections won since time 0, apart from the aftermath's own transfers.
    pub elections: u64,
    /// The server to which the aftermath is handing leadership.
    pub heir: Option<HostId>,
    winners: BTreeMap<(raft::History, Term), HostId>,
    /// The second and the first winner of one term.
    pub rivals: Option<(HostId, HostId, Term)>,
    pub flaps: Flaps,
    /// The members that an agent has learnt of from another cluster.
    pub strangers: BTreeMap<(HostId, Name), HostId>,
}

impl History {
    pub fn new(clusters: usize) -> Self {
        Self {
            clusters: vec![ClusterHistory::default(); clusters],
            last_write: WriteId(0),
            elections: 0,
            heir: None,
            winners: BTreeMap::new(),
            rivals: None,
            flaps: Flaps::default(),
            strangers: BTreeMap::new(),
        }
    }

    /// Forgets what the boot did that must not count.
    pub fn begin(&mut self) {
        self.elections = 0;
        self.flaps = Flaps::default();
    }

    pub fn next_write(&mut self) -> WriteId {
        self.last_write.0 += 1;
        self.last_write
    }

    pub fn acknowledge(&mut self, cluster: ClusterId, write: WriteId, key: &str) {
        self.clusters[cluster.0].acknowledged.push((write, key.to_owned()));
    }

    pub fn losses(&self) -> impl Iterator<Item = &(HostId, String)> {
        self.clusters.iter().filter_map(|cluster| cluster.loss.as_ref())
    }

    /// The last two configurations that a leader had, the older first.
    pub fn configurations(&self, cluster: ClusterId) -> &[Rc<Configuration>; 2] {
        &self.clusters[cluster.0].configurations
    }

    pub fn note(&mut self, sim: &Sim<Agent>, fleet: &Fleet, host: HostId, report: &Report) {
        let cluster = fleet[host].cluster;
        let mut attend = |subject: Option<HostId>, place, presence| {
            if let Some(subject) = subject {
                self.flaps.note(sim.hosts(), sim.now(), subject, place, presence);
            }
        };
        let running_as =
            |name: Name| fleet.host_named(name).filter(|&named| sim.hosts()[named].started_as.name == name);
        match *report {
            Report::Member(event, ref peer) => {
                let subject = host_of(sim, peer);
                match event {
                    MemberEvent::Join => attend(subject, Place::MembersOf(host), Presence::In),
                    MemberEvent::Failed | MemberEvent::Leave => attend(subject, Place::MembersOf(host), Presence::Out),
                    MemberEvent::Update | MemberEvent::Reap => {}
                }
                match subject
                    .or_else(|| fleet.host_named(peer.name))
                    .filter(|&subject| fleet[subject].cluster != cluster)
                {
                    Some(stranger) if event == MemberEvent::Join => {
                        _ = self.strangers.insert((host, peer.name), stranger)
                    }
                    None if event == MemberEvent::Join => _ = self.strangers.remove(&(host, peer.name)),
                    _ => {}
                }
            }
            Report::Peer(id, presence) => {
                let has_id =
                    |server: &HostId| sim.process(*server).and_then(Agent::raft).is_some_and(|raft| raft.id() == id);
                attend(fleet.servers(cluster).iter().copied().find(has_id), Place::RaftPeers, presence);
            }
            Report::Catalog(name, Some(presence)) => attend(running_as(name), Place::Catalog, presence),
            Report::Elected { term, history } => self.note_election(sim, cluster, host, (history, term)),
            _ => {}
        }
        if matches!(report, Report::Elected { .. } | Report::Configuration)
            && let Some(raft) = sim.process(host).and_then(Agent::raft).filter(|raft| raft.is_leader())
        {
            let [older, newer] = &mut self.clusters[cluster.0].configurations;
            if newer != raft.configuration() {
                *older = std::mem::replace(newer, Rc::clone(raft.configuration()));
            }
        }
    }

    fn note_election(&mut self, sim: &Sim<Agent>, cluster: ClusterId, winner: HostId, term: (raft::History, Term)) {
        self.elections += u64::from(self.heir != Some(winner));
        if let Some(first) = self.winners.insert(term, winner) {
            self.rivals.get_or_insert((winner, first, term.1));
        }
        let Some(raft) = sim.process(winner).and_then(Agent::raft) else { return };
        let (cluster, held) = (&mut self.clusters[cluster.0], raft.stable().log.writes());
        let lost = cluster.acknowledged.iter().find(|(write, _)| !held.contains(write));
        cluster.loss = lost.map(|(_, key)| (winner, key.clone()));
    }
}

/// The host whose present or last process has that member's name and address.
fn host_of(sim: &Sim<Agent>, peer: &Peer) -> Option<HostId> {
    sim.hosts().holder(peer.ip).filter(|&host| sim.hosts()[host].started_as.name == peer.name)
}
