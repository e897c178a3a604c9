//! What invariants need to know of the past, gathered from the agents' reports.

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{HostId, Ip, Name, Power, Sim, Time};

use super::flaps::{Flaps, Place};
use super::fleet::Fleet;
use super::setup::ClusterId;
use crate::agent::{Agent, WriteId};

use crate::wire::{Presence, Report};
use churnsim_hashicorp::raft::{self, Configuration, ServerId, Term};
use churnsim_hashicorp::serf::MemberEvent;

/// How an acknowledged write came to be lost.
#[derive(Clone, Copy)]
pub enum LossCause {
    /// This server was elected without it.
    Election(HostId),
    /// This server was elected in a cluster that was bootstrapped after the write.
    Bootstrap(HostId),
    /// The disk of this server, which was the last to hold it, went at that time.
    LastDisk(HostId, Time),
}

#[derive(Clone)]
pub struct Loss {
    pub key: String,
    pub cause: LossCause,
}

#[derive(Clone)]
struct Write {
    id: WriteId,
    key: String,
    /// That of the last leader elected before it was acknowledged.
    history: raft::Lineage,
}

#[derive(Clone, Default)]
struct ClusterHistory {
    acknowledged: Vec<Write>,
    /// As of the last election, or of the loss of the last disk that held a write.
    loss: Option<Loss>,
    /// The last leader elected, and its history.
    last_leader: Option<(HostId, raft::Lineage)>,
    /// The last two configurations that a leader had, the older first.
    configurations: [Rc<Configuration>; 2],
    committed: Option<Rc<Configuration>>,
}

pub struct History {
    clusters: Vec<ClusterHistory>,
    last_write: WriteId,
    /// The elections won since time 0, apart from the aftermath's own transfers.
    pub elections: u64,
    /// The server to which the aftermath is handing leadership.
    pub heir: Option<HostId>,
    winners: BTreeMap<(raft::Lineage, Term), HostId>,
    /// The second and the first winner of one term.
    pub rivals: Option<(HostId, HostId, Term)>,
    pub flaps: Flaps,
    /// The members that an agent has learnt of from another cluster.
    pub strangers: BTreeMap<(HostId, Name), HostId>,
    /// The host that each Raft ID has belonged to.
    owners: BTreeMap<ServerId, HostId>,
    /// The servers that autopilot has removed, and that have not had a vote since.
    pub evictions: BTreeMap<HostId, Eviction>,
}

#[derive(Clone, Copy)]
pub struct Eviction {
    pub ip: Ip,
    pub was_running: bool,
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
            owners: BTreeMap::new(),
            evictions: BTreeMap::new(),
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
        let cluster = &mut self.clusters[cluster.0];
        let history = cluster.last_leader.map(|(_, history)| history).unwrap_or_default();
        cluster.acknowledged.push(Write { id: write, key: key.to_owned(), history });
    }

    pub fn has_acknowledged_write(&self) -> bool {
        self.clusters.iter().any(|cluster| !cluster.acknowledged.is_empty())
    }

    pub fn losses(&self) -> impl Iterator<Item = &Loss> {
        self.clusters.iter().filter_map(|cluster| cluster.loss.as_ref())
    }

    pub fn last_leader(&self, cluster: ClusterId) -> Option<HostId> {
        self.clusters[cluster.0].last_leader.map(|(host, _)| host)
    }

    /// The newest configuration that a leader has committed.
    pub fn committed(&self, cluster: ClusterId) -> Option<&Configuration> {
        self.clusters[cluster.0].committed.as_deref()
    }

    /// The host that has, or had, that Raft ID.
    pub fn owner(&self, id: ServerId) -> Option<HostId> {
        self.owners.get(&id).copied()
    }

    /// Looks for writes that went with the disk of a server which has just been wiped or destroyed.
    pub fn note_lost_disk(&mut self, sim: &Sim<Agent>, fleet: &Fleet, host: HostId) {
        let id = fleet[host].cluster;
        let cluster = &mut self.clusters[id.0];
        let mut missing: Vec<&Write> = cluster.acknowledged.iter().collect();
        let mut remaining = fleet.servers(id).iter().filter(|&&server| sim.hosts()[server].power != Power::Destroyed);
        while !missing.is_empty()
            && let Some(&server) = remaining.next()
        {
            let held = sim.disk(server).raft.log.writes_held();
            missing.retain(|write| !held.contains(&write.id));
        }
        if let (Some(write), None) = (missing.first(), &cluster.loss) {
            cluster.loss = Some(Loss { key: write.key.clone(), cause: LossCause::LastDisk(host, sim.now()) });
        }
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
            Report::Serf(churnsim_hashicorp::serf::Report::Member(event, name, ip)) => {
                let subject = host_of(sim, name, ip);
                match event {
                    MemberEvent::Join => attend(subject, Place::MembersOf(host), Presence::In),
                    MemberEvent::Failed | MemberEvent::Leave => attend(subject, Place::MembersOf(host), Presence::Out),
                    MemberEvent::Update | MemberEvent::Reap => {}
                }
                match subject.or_else(|| fleet.host_named(name)).filter(|&subject| fleet[subject].cluster != cluster) {
                    Some(stranger) if event == MemberEvent::Join => _ = self.strangers.insert((host, name), stranger),
                    None if event == MemberEvent::Join => _ = self.strangers.remove(&(host, name)),
                    _ => {}
                }
            }
            Report::Raft(ref change @ (raft::Report::Added(id) | raft::Report::Removed(id))) => {
                let presence = if matches!(change, raft::Report::Added(_)) { Presence::In } else { Presence::Out };
                let has_id =
                    |server: &HostId| sim.process(*server).and_then(Agent::raft).is_some_and(|raft| raft.id() == id);
                attend(fleet.servers(cluster).iter().copied().find(has_id), Place::RaftPeers, presence);
            }
            Report::Catalog(name, Some(presence)) => attend(running_as(name), Place::Catalog, presence),
            Report::Raft(raft::Report::Committed(ref configuration)) => {
                self.note_commit(sim, fleet, cluster, configuration)
            }
            Report::Autopilot(churnsim_hashicorp::autopilot::Report::Evicted(id)) => {
                if let Some(server) = self.owner(id) {
                    let host = &sim.hosts()[server];
                    let eviction = Eviction { ip: host.started_as.ip, was_running: host.power == Power::Running };
                    self.evictions.entry(server).or_insert(eviction);
                }
            }
            Report::Raft(raft::Report::Elected { term, lineage: history }) => {
                self.note_election(sim, cluster, host, (history, term))
            }
            _ => {}
        }
        if matches!(report, Report::Raft(raft::Report::Elected { .. } | raft::Report::Configuration))
            && let Some(raft) = sim.process(host).and_then(Agent::raft).filter(|raft| raft.is_leader())
        {
            let [older, newer] = &mut self.clusters[cluster.0].configurations;
            if newer != raft.configuration() {
                *older = std::mem::replace(newer, Rc::clone(raft.configuration()));
            }
        }
    }

    fn note_commit(&mut self, sim: &Sim<Agent>, fleet: &Fleet, cluster: ClusterId, configuration: &Rc<Configuration>) {
        let before = self.clusters[cluster.0].committed.replace(Rc::clone(configuration));
        for &server in fleet.servers(cluster) {
            let Some(id) = sim.process(server).and_then(Agent::raft).map(|raft| raft.id()) else { continue };
            self.owners.insert(id, server);
            if configuration.has_vote(id) && !before.as_ref().is_some_and(|before| before.has_vote(id)) {
                self.evictions.remove(&server);
            }
        }
    }

    fn note_election(&mut self, sim: &Sim<Agent>, cluster: ClusterId, winner: HostId, term: (raft::Lineage, Term)) {
        self.elections += u64::from(self.heir != Some(winner));
        if let Some(first) = self.winners.insert(term, winner) {
            self.rivals.get_or_insert((winner, first, term.1));
        }
        let Some(raft) = sim.process(winner).and_then(Agent::raft) else { return };
        let (cluster, held) = (&mut self.clusters[cluster.0], raft.stable().log.writes_held());
        cluster.last_leader = Some((winner, term.0));
        cluster.loss = cluster.acknowledged.iter().find(|write| !held.contains(&write.id)).map(|write| {
            let cause =
                if write.history == term.0 { LossCause::Election(winner) } else { LossCause::Bootstrap(winner) };
            Loss { key: write.key.clone(), cause }
        });
    }
}

/// The host whose present or last process has that member's name and address.
fn host_of(sim: &Sim<Agent>, name: Name, ip: Ip) -> Option<HostId> {
    sim.hosts().holder(ip).filter(|&host| sim.hosts()[host].started_as.name == name)
}

trait Held {
    fn writes_held(&self) -> std::collections::BTreeSet<WriteId>;
}
impl Held for raft::Log<crate::agent::Store> {
    fn writes_held(&self) -> std::collections::BTreeSet<WriteId> {
        self.snapshot()
            .iter()
            .flat_map(|snapshot| snapshot.state.writes())
            .chain(self.commands().filter_map(|c| c.write_id()))
            .collect()
    }
}
