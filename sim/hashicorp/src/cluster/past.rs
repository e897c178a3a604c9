//! What invariants need to know of the past, gathered from the agents' reports.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use churnsim_engine::{HostId, Ip, Name, Power, Time};

use super::agents::Agents;
use super::commits::Commits;
use super::flaps::{Flaps, Place};
use super::{ClusterId, Product, World};
use crate::autopilot;
use crate::operator::{Presence, Report};
use crate::raft::{self, Configuration, Lineage, Log, ServerId, Term};
use crate::serf::{self, MemberEvent};
use crate::store::{WriteId, Writes};

/// How an acknowledged write came to be lost.
#[derive(Clone, Copy)]
pub enum LossCause {
    /// This server was elected without it.
    Election(HostId),
    /// This server was elected in a cluster that was bootstrapped after the write.
    Bootstrap(HostId),
    /// The disk of this server was the last to hold it.
    LastDisk(HostId),
}

#[derive(Clone)]
pub struct Loss {
    pub key: String,
    pub cause: LossCause,
    pub since: Time,
    /// Whether the saved snapshot holds all that is missing.
    pub is_backed_up: bool,
}

#[derive(Clone)]
struct Write {
    id: WriteId,
    key: String,
    /// That of the last leader elected before it was acknowledged.
    lineage: Lineage,
}

#[derive(Clone, Default)]
struct ClusterPast {
    acknowledged: Vec<Write>,
    /// As of the last election, or of the loss of the last disk that held a write.
    loss: Option<Loss>,
    /// The last leader elected, and its lineage.
    last_leader: Option<(HostId, Lineage)>,
    /// The last two configurations that a leader had, the older first.
    configurations: [Rc<Configuration>; 2],
    committed: Option<Rc<Configuration>>,
}

#[derive(Default)]
pub struct Past {
    clusters: Vec<ClusterPast>,
    last_write: WriteId,
    /// The writes in the last snapshot that a step has saved.
    pub backup: BTreeSet<WriteId>,
    /// The elections won since time 0, apart from the aftermath's own transfers.
    pub elections: u64,
    /// The server to which the aftermath is handing leadership.
    pub heir: Option<HostId>,
    winners: BTreeMap<(Lineage, Term), HostId>,
    /// The second and the first winner of one term.
    pub rivals: Option<(HostId, HostId, Term)>,
    pub commits: Commits,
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

impl Past {
    pub fn new(clusters: usize) -> Self {
        Self { clusters: vec![ClusterPast::default(); clusters], ..Self::default() }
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
        let lineage = cluster.last_leader.map(|(_, lineage)| lineage).unwrap_or_default();
        cluster.acknowledged.push(Write { id: write, key: key.to_owned(), lineage });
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

    /// The last two configurations that a leader had, the older first.
    pub fn configurations(&self, cluster: ClusterId) -> &[Rc<Configuration>; 2] {
        &self.clusters[cluster.0].configurations
    }

    fn note<P: Product>(&mut self, agents: Agents<P>, host: HostId, report: &Report) {
        let cluster = agents.cluster(host);
        let process_of = |id| {
            let mut servers = agents.fleet.servers(cluster).iter().copied();
            servers.find(|&server| agents.hosts()[server].has_process() && agents.server_id(server) == id)
        };
        match *report {
            Report::Serf(serf::Report::Member(event, name, ip)) => self.note_member(agents, host, event, name, ip),
            Report::Raft(raft::Report::Applied { lineage, index, history }) => {
                self.commits.note_applied(host, lineage, index, history)
            }
            Report::Raft(raft::Report::Overwritten(index)) => self.commits.note_overwritten(host, index),
            Report::Raft(raft::Report::Recovered(lineage)) => self.commits.note_recovery(lineage),
            Report::Raft(raft::Report::Restored) => {
                let cluster = &mut self.clusters[cluster.0];
                cluster.acknowledged.retain(|write| self.backup.contains(&write.id));
                cluster.loss = None;
            }
            Report::Raft(raft::Report::Added(id)) => {
                self.attend(agents, process_of(id), Place::RaftPeers, Presence::In)
            }
            Report::Raft(raft::Report::Removed(id)) => {
                self.attend(agents, process_of(id), Place::RaftPeers, Presence::Out)
            }
            Report::Raft(raft::Report::Committed(ref configuration)) if agents.raft(host).is_some() => {
                self.note_commit(agents, cluster, configuration)
            }
            Report::Raft(raft::Report::Configuration) => self.note_configuration(agents, host),
            Report::Raft(raft::Report::Elected { term, lineage }) => {
                self.note_election(agents, host, lineage, term);
                self.note_configuration(agents, host);
            }
            Report::Catalog(name, Some(presence)) => {
                let subject =
                    agents.fleet.host_named(name).filter(|&named| agents.hosts()[named].started_as.name == name);
                self.attend(agents, subject, Place::Catalog, presence);
            }
            Report::Autopilot(autopilot::Report::Evicted(id)) => {
                let Some(server) = self.owner(id) else { return };
                let host = &agents.hosts()[server];
                self.evictions
                    .entry(server)
                    .or_insert(Eviction { ip: host.started_as.ip, was_running: host.power == Power::Running });
            }
            _ => {}
        }
    }

    fn attend(&mut self, agents: Agents<impl Product>, subject: Option<HostId>, place: Place, presence: Presence) {
        if let Some(subject) = subject {
            self.flaps.note(agents.hosts(), agents.now(), subject, place, presence);
        }
    }

    fn note_member<P: Product>(&mut self, agents: Agents<P>, viewer: HostId, event: MemberEvent, name: Name, ip: Ip) {
        let subject = agents.hosts().holder(ip).filter(|&host| agents.hosts()[host].started_as.name == name);
        match event {
            MemberEvent::Join => self.attend(agents, subject, Place::MembersOf(viewer), Presence::In),
            MemberEvent::Failed | MemberEvent::Leave => {
                return self.attend(agents, subject, Place::MembersOf(viewer), Presence::Out);
            }
            MemberEvent::Update | MemberEvent::Reap => return,
        }
        let member = subject.or_else(|| agents.fleet.host_named(name));
        let is_stranger = |&member: &HostId| {
            agents.cluster(member) != agents.cluster(viewer)
                && !P::may_federate(&agents.fleet[member].config, &agents.fleet[viewer].config)
        };
        match member.filter(is_stranger) {
            Some(stranger) => self.strangers.insert((viewer, name), stranger),
            None => self.strangers.remove(&(viewer, name)),
        };
    }

    fn note_configuration(&mut self, agents: Agents<impl Product>, host: HostId) {
        let [older, newer] = &mut self.clusters[agents.cluster(host).0].configurations;
        if let Some(raft) = agents.raft(host).filter(|raft| raft.is_leader && raft.configuration != newer) {
            *older = std::mem::replace(newer, Rc::clone(raft.configuration));
        }
    }

    fn note_commit(&mut self, agents: Agents<impl Product>, cluster: ClusterId, configuration: &Rc<Configuration>) {
        let before = self.clusters[cluster.0].committed.replace(Rc::clone(configuration));
        for &server in agents.fleet.servers(cluster).iter().filter(|&&server| agents.hosts()[server].has_process()) {
            let id = agents.server_id(server);
            self.owners.insert(id, server);
            if configuration.has_vote(id) && !before.as_ref().is_some_and(|before| before.has_vote(id)) {
                self.evictions.remove(&server);
            }
        }
    }

    fn note_election<P: Product>(&mut self, agents: Agents<P>, winner: HostId, lineage: Lineage, term: Term) {
        self.elections += u64::from(self.heir != Some(winner));
        self.commits.note_election(lineage);
        if let Some(first) = self.winners.insert((lineage, term), winner) {
            self.rivals.get_or_insert((winner, first, term));
        }
        let cluster = &mut self.clusters[agents.cluster(winner).0];
        cluster.last_leader = Some((winner, lineage));
        let Some(raft) = agents.model(winner).and_then(P::raft) else { return };
        let held = writes::<P>(&raft.stable().log);
        let missing = cluster.acknowledged.iter().filter(|write| !held.contains(&write.id));
        let since = cluster.loss.as_ref().map_or(agents.now(), |loss| loss.since);
        cluster.loss = Loss::of(missing, &self.backup, since, |write| {
            if write.lineage == lineage { LossCause::Election(winner) } else { LossCause::Bootstrap(winner) }
        });
    }
}

impl Loss {
    /// That of the first missing write, or of the first that no snapshot holds either.
    fn of<'a>(
        missing: impl Iterator<Item = &'a Write>,
        backup: &BTreeSet<WriteId>,
        since: Time,
        cause: impl FnOnce(&Write) -> LossCause,
    ) -> Option<Self> {
        let write = missing.min_by_key(|write| backup.contains(&write.id))?;
        Some(Self { key: write.key.clone(), cause: cause(write), since, is_backed_up: backup.contains(&write.id) })
    }
}

/// Takes note of an agent's report.
pub fn note<P: Product>(world: &mut World<P>, host: HostId, report: &Report) {
    let state = &mut world.state;
    state.past.note(Agents { sim: &world.sim, fleet: &state.fleet, polled: state.polled.as_ref() }, host, report);
}

/// Looks for writes that went with the disk of a server which has just been wiped or destroyed.
pub fn note_lost_disk<P: Product>(world: &mut World<P>, host: HostId) {
    let World { sim, state, .. } = world;
    let id = state.fleet[host].cluster;
    let cluster = &mut state.past.clusters[id.0];
    let mut missing: Vec<&Write> = cluster.acknowledged.iter().collect();
    let mut remaining = state.fleet.servers(id).iter();
    while !missing.is_empty()
        && let Some(&server) = remaining.next()
    {
        let held = writes::<P>(&P::raft_directory(&mut sim.disk(server)).log);
        missing.retain(|write| !held.contains(&write.id));
    }
    if cluster.loss.as_ref().is_none_or(|loss| loss.is_backed_up) {
        let since = cluster.loss.as_ref().map_or(sim.now(), |loss| loss.since);
        let loss = Loss::of(missing.into_iter(), &state.past.backup, since, |_| LossCause::LastDisk(host));
        cluster.loss = loss.or(cluster.loss.take());
    }
}

/// The writes that a log holds, committed or not.
fn writes<P: Product>(log: &Log<P::StateMachine>) -> BTreeSet<WriteId> {
    let compacted = log.snapshot().into_iter().flat_map(|snapshot| snapshot.state.writes());
    compacted.chain(log.commands().filter_map(P::StateMachine::write_of)).collect()
}
