//! The leader's loop, which brings Raft and the catalog into line with its own Serf view, one member at a time.
//!
//! Follows `leaderLoop` and `reconcileMember` in Consul 1.7.3 `agent/consul/leader.go`.

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Alarm, Duration, Name, log};
use churnsim_hashicorp::raft::{self, Change};
use churnsim_hashicorp::serf::{MemberEvent, Status};

use super::autopilot::Integration;
use super::store::{CONSUL_SERVICE, NodeUpdate, Registration};
use super::{Command, Health, Member, Roster, Serf, Server, Timer, Waiter};
use crate::branch::Branch;
use crate::peer::{Peer, Servers, is_same_name, server_id, voter};
use crate::wire::{Cx, RPC_PORT};

const INTERVAL: Duration = Duration::secs(60);
/// The slots in the channel of events to reconcile. An event that finds it full waits for the next pass.
const CHANNEL: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Alive,
    Failed,
    Left,
    Reaped,
}

enum Job {
    /// The member's place in Raft, and then in the catalog.
    Raft(Rc<Peer>, Standing),
    Catalog(Rc<Peer>, Standing),
    /// A catalog node that Serf does not know. It has no tags, so it causes no removal from Raft.
    Orphan(Name),
}

/// What the loop is blocked on.
enum Wait {
    Barrier,
    Settings,
    /// Then this job goes on.
    Change(Change, Job),
    Write,
}

/// Why a server cannot be added to Raft or removed from it.
#[derive(derive_more::Display)]
enum Refusal {
    #[display(
        "Preventing server addition that would require removal of too many servers and cause cluster instability"
    )]
    TooManyRemovals,
    #[display("operation not supported with current protocol version")]
    RemoveByAddress,
}

#[derive(Default)]
pub struct Reconciler {
    next_pass: Alarm,
    is_running: bool,
    is_established: bool,
    is_pass_due: bool,
    /// Whether events are taken, which they are not after a pass that failed.
    takes_events: bool,
    wait: Option<Wait>,
    /// The rest of the pass, last first.
    pass: Vec<Job>,
    events: VecDeque<Job>,
}

impl Reconciler {
    pub(super) fn stop(&mut self, cx: &mut Cx) {
        cx.cancel(&mut self.next_pass);
        *self = Self::default();
    }
}

impl Server {
    pub(super) fn start_reconciling(&mut self, cx: &mut Cx) {
        self.reconciler.is_running = true;
        self.begin_pass(cx);
    }

    pub(super) fn on_reconcile_timer(&mut self, cx: &mut Cx, serf: &mut Serf) {
        self.reconciler.is_pass_due = true;
        self.work(cx, serf);
    }

    pub(super) fn reconcile_event(&mut self, cx: &mut Cx, serf: &mut Serf, event: MemberEvent, peer: Rc<Peer>) {
        let standing = match event {
            MemberEvent::Join | MemberEvent::Update => Standing::Alive,
            MemberEvent::Failed => Standing::Failed,
            MemberEvent::Leave => Standing::Left,
            MemberEvent::Reap => Standing::Reaped,
        };
        if self.reconciler.is_running && self.reconciler.events.len() < CHANNEL {
            self.reconciler.events.push_back(Job::Raft(peer, standing));
            self.work(cx, serf);
        }
    }

    pub(super) fn on_reconcile_step(&mut self, cx: &mut Cx, serf: &mut Serf, result: Result<(), raft::Error>) {
        match (self.reconciler.wait.take(), result) {
            (None, _) => return,
            (Some(Wait::Write), Ok(())) => {}
            (Some(Wait::Barrier), Ok(()))
                if self.raft.state().autopilot.is_none() && self.rules.autopilot.autopilot =>
            {
                self.reconciler.wait = Some(Wait::Settings);
                let settings = Rc::new(Command::Autopilot(self.autopilot.initial_config()));
                self.raft.propose(cx, Some(settings), Waiter::Reconciler);
            }
            (Some(Wait::Barrier | Wait::Settings), Ok(())) => {
                if !std::mem::replace(&mut self.reconciler.is_established, true) {
                    self.autopilot.start_leading(cx);
                }
                // Members come in Go's map order. Orphans come last.
                let members = serf.roster.in_map_order(cx.rng(), serf.roster.members());
                let jobs = members.into_iter().rev().filter_map(job_for);
                self.reconciler.pass = self.orphans(&serf.roster).chain(jobs).collect();
                self.reconciler.takes_events = true;
            }
            (Some(Wait::Change(change, next)), Ok(())) => {
                if matches!(change, Change::Add(_)) {
                    self.autopilot.remove_dead_servers_now(
                        cx,
                        &mut self.raft,
                        &mut Integration::new(serf, &self.rules),
                    );
                }
                self.reconciler.pass.push(next);
            }
            (Some(Wait::Barrier | Wait::Settings), Err(error)) => {
                log!(cx, Error, "agent.server: failed to wait for barrier: error=\"{error}\"");
            }
            (Some(_), Err(error)) => self.on_member_error(cx, &error),
        }
        self.work(cx, serf);
    }

    /// Whether a pass now, or the work in hand, could change anything.
    pub fn has_reconciling_to_do(&self, roster: &Roster) -> bool {
        let reconciler = &self.reconciler;
        let is_effective = |job: Job| {
            let Job::Raft(peer, standing) = job else { return true };
            match self.raft_change(roster, &peer, standing) {
                Ok(Some(change)) => self.raft.configuration().after(change).is_ok(),
                Err(_) => false,
                Ok(None) => match self.catalog_command(roster, &peer, standing) {
                    Some(Command::Register(new)) => self.raft.state().check(&new).is_ok(),
                    command => command.is_some(),
                },
            }
        };
        let is_busy = !reconciler.is_established || reconciler.wait.is_some() || !reconciler.events.is_empty();
        is_busy || roster.members().filter_map(job_for).chain(self.orphans(roster)).any(is_effective)
    }

    fn begin_pass(&mut self, cx: &mut Cx) {
        self.reconciler.is_pass_due = false;
        self.reconciler.takes_events = false;
        self.reconciler.wait = Some(Wait::Barrier);
        cx.set_alarm(&mut self.reconciler.next_pass, INTERVAL, Timer::Reconcile.into());
        self.raft.propose(cx, None, Waiter::Reconciler);
    }

    /// Takes jobs until one has to wait for Raft.
    fn work(&mut self, cx: &mut Cx, serf: &mut Serf) {
        while self.reconciler.wait.is_none() {
            let reconciler = &mut self.reconciler;
            let takes_events = reconciler.takes_events && !reconciler.is_pass_due;
            match reconciler.pass.pop().or_else(|| reconciler.events.pop_front_if(|_| takes_events)) {
                Some(job) => self.begin_job(cx, &serf.roster, job),
                None if reconciler.is_pass_due => self.begin_pass(cx),
                None => return,
            }
        }
    }

    fn begin_job(&mut self, cx: &mut Cx, roster: &Roster, job: Job) {
        let (peer, standing, command) = match job {
            Job::Orphan(folded) => match self.raft.state().node(folded) {
                Some(node) => {
                    cx.reach(Branch::DeregistersOrphan);
                    (Rc::clone(&node.label), Standing::Reaped, Some(Command::Deregister(folded)))
                }
                None => return,
            },
            Job::Catalog(peer, standing) => {
                (Rc::clone(&peer.label), standing, self.catalog_command(roster, &peer, standing))
            }
            Job::Raft(peer, standing) => return self.begin_raft_job(cx, roster, peer, standing),
        };
        match (standing, &command) {
            (_, None) => return,
            (Standing::Alive, _) => log!(cx, Info, "agent.server: member joined, marking health alive: member={peer}"),
            (Standing::Failed, _) => {
                log!(cx, Info, "agent.server: member failed, marking health critical: member={peer}")
            }
            (Standing::Left, _) => log!(cx, Info, "agent.server: deregistering member: member={peer} reason=left"),
            (Standing::Reaped, _) => log!(cx, Info, "agent.server: deregistering member: member={peer} reason=reaped"),
        }
        self.reconciler.wait = Some(Wait::Write);
        self.raft.propose(cx, command.map(Rc::new), Waiter::Reconciler);
    }

    fn begin_raft_job(&mut self, cx: &mut Cx, roster: &Roster, peer: Rc<Peer>, standing: Standing) {
        let change = match self.raft_change(roster, &peer, standing) {
            Ok(Some(change)) => change,
            Ok(None) => return self.begin_job(cx, roster, Job::Catalog(peer, standing)),
            Err(refusal) => return self.on_member_error(cx, &refusal),
        };
        let next = match (change, standing) {
            (Change::Remove(id), Standing::Alive) => {
                cx.reach(Branch::RemovesClashingPeer);
                if id == server_id(&peer, &self.rules) {
                    log!(cx, Info, "agent.server: removed server with duplicate ID: id={id}");
                } else {
                    log!(
                        cx,
                        Info,
                        "agent.server: removed server with duplicate address: address={}",
                        peer.ip.port(RPC_PORT)
                    );
                }
                Job::Raft(peer, standing)
            }
            (Change::Remove(id), _) => {
                let is_holder = |other: &Member| other.status.is_present() && server_id(&other.node, &self.rules) == id;
                cx.reach(if roster.servers().any(is_holder) {
                    Branch::RemovesLivePeer
                } else {
                    Branch::RemovesLeftPeer
                });
                log!(cx, Info, "agent.server: removing server by ID: id={id}");
                Job::Catalog(peer, standing)
            }
            (Change::Add(_), _) => {
                cx.reach(Branch::AddsPeer);
                Job::Catalog(peer, standing)
            }
        };
        self.reconciler.wait = Some(Wait::Change(change, next));
        self.raft.change(cx, change, Waiter::Reconciler);
    }

    fn on_member_error(&mut self, cx: &mut Cx, error: &dyn fmt::Display) {
        cx.reach(Branch::FailsToReconcile);
        log!(cx, Error, "agent.server: failed to reconcile member: error=\"{error}\"");
        if !self.rules.reconcile_despite_errors && !self.reconciler.pass.is_empty() {
            self.reconciler.pass.clear();
            self.reconciler.takes_events = false;
        }
    }

    /// The next change that brings the configuration into line with a member.
    fn raft_change(&self, roster: &Roster, peer: &Peer, standing: Standing) -> Result<Option<Change>, Refusal> {
        if !peer.meta.is_server() || peer.meta.datacenter != roster.me.meta.datacenter {
            return Ok(None);
        }
        match standing {
            Standing::Alive => self.change_to_add(roster, peer),
            Standing::Left | Standing::Reaped if !is_same_name(peer, &roster.me, &self.rules) => {
                self.change_to_remove(peer)
            }
            _ => Ok(None),
        }
    }

    fn change_to_add(&self, roster: &Roster, peer: &Peer) -> Result<Option<Change>, Refusal> {
        let rules = &self.rules;
        let configuration = self.raft.configuration();
        let wanted = raft::Server { is_voter: !rules.raft.raft_ids, ..voter(peer, rules) };
        let mut clashes = configuration
            .servers()
            .iter()
            .filter(|server| server.id == wanted.id || server.address.ip == wanted.address.ip);
        let is_bootstrap = |peer: &Peer| peer.meta.server.is_some_and(|tags| tags.bootstrap);
        let has_rival = || roster.servers().any(|other| other.node.name != peer.name && is_bootstrap(&other.node));
        // A leader mends its own entry only in a cluster that can do without it.
        if clashes.clone().any(|server| (server.id, server.address.ip) == (wanted.id, wanted.address.ip))
            || peer.name == roster.me.name && configuration.servers().len() < 3
            || is_bootstrap(peer) && has_rival()
        {
            return Ok(None);
        }
        let spare_voters = configuration.voters().count().saturating_sub(configuration.quorum());
        match clashes.find(|server| !rules.autopilot.autopilot_library || server.id != wanted.id) {
            Some(server) if rules.autopilot.autopilot_library && server.is_voter && spare_voters == 0 => {
                Err(Refusal::TooManyRemovals)
            }
            Some(server) => Ok(Some(Change::Remove(server.id))),
            None => Ok(Some(Change::Add(wanted))),
        }
    }

    /// The removal is by ID, and does not check whether a live member has that ID.
    fn change_to_remove(&self, peer: &Peer) -> Result<Option<Change>, Refusal> {
        let id = server_id(peer, &self.rules);
        let tries_address = !self.rules.autopilot.autopilot_library;
        match self
            .raft
            .configuration()
            .servers()
            .iter()
            .find(|server| server.id == id || tries_address && server.address.ip == peer.ip)
        {
            Some(server) if server.id == id => Ok(Some(Change::Remove(id))),
            Some(_) => Err(Refusal::RemoveByAddress),
            None => Ok(None),
        }
    }

    /// The write that brings the catalog into line with a member. The test ignores the node ID.
    fn catalog_command(&self, roster: &Roster, peer: &Rc<Peer>, standing: Standing) -> Option<Command> {
        let node = self.raft.state().node(peer.meta.folded);
        let (health, update) = match standing {
            _ if peer.meta.datacenter != roster.me.meta.datacenter => return None,
            Standing::Alive => (Health::Passing, NodeUpdate::Identity),
            Standing::Failed if node.is_none() && self.rules.ignore_failed_unregistered => return None,
            Standing::Failed => (Health::Critical, NodeUpdate::Skip),
            _ => {
                return node
                    .filter(|_| !is_same_name(peer, &roster.me, &self.rules))
                    .map(|_| Command::Deregister(peer.meta.folded));
            }
        };
        let needs_service = standing == Standing::Alive && peer.meta.is_server();
        let is_in_line = node.is_some_and(|node| {
            let is_at_address = node.ip == peer.ip || update == NodeUpdate::Skip;
            is_at_address && node.health == Some(health) && (!needs_service || node.has_service(CONSUL_SERVICE))
        });
        let service = || needs_service.then(|| CONSUL_SERVICE.into());
        (!is_in_line).then(|| {
            Command::Register(Registration { peer: Rc::clone(peer), update, health: Some(health), service: service() })
        })
    }

    fn orphans<'a>(&'a self, roster: &'a Roster) -> impl Iterator<Item = Job> + 'a {
        let nodes = self.raft.state().nodes();
        nodes
            .filter(|(_, node)| node.health.is_some() && roster.member(node.name).is_none())
            .map(|(folded, _)| Job::Orphan(folded))
    }
}

/// A left member is handled again on every pass until it is reaped. A leaving one is not handled.
fn job_for(member: &Member) -> Option<Job> {
    let standing = match member.status {
        Status::Alive => Standing::Alive,
        Status::Failed => Standing::Failed,
        Status::Left => Standing::Left,
        Status::Leaving => return None,
    };
    Some(Job::Raft(Rc::clone(&member.node), standing))
}
