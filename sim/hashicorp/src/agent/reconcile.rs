//! The leader's loop, which brings Raft and any catalog into line with its own Serf view, one member at a time.
//!
//! Follows `leaderLoop` and `reconcileMember` in Consul 1.7.3 `agent/consul/leader.go`, and in Nomad 1.11.3 `nomad/leader.go`.

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Alarm, Context, Duration, Name};

use super::autopilot::Integration;
use super::tags::voter;
use super::{Application, Branch, Catalog, Line, Peer, Server, Servers, Standing, Timer, Waiter, is_same_name};
use crate::autopilot::{Matching, Refusal};
use crate::raft::{self, Change};
use crate::serf::{Member, MemberEvent, Roster, Serf, Status};
use crate::store::Command;

const INTERVAL: Duration = Duration::secs(60);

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

#[derive(Default)]
pub struct Reconciler {
    next_pass: Alarm,
    is_running: bool,
    pub is_established: bool,
    is_pass_due: bool,
    /// Whether events are taken, which they are not after a pass that failed.
    takes_events: bool,
    wait: Option<Wait>,
    /// The rest of the pass, last first.
    pass: Vec<Job>,
    events: VecDeque<Job>,
}

impl Reconciler {
    pub(super) fn stop(&mut self, cx: &mut Context<impl Application>) {
        cx.cancel(&mut self.next_pass);
        *self = Self::default();
    }
}

impl<A: Application> Server<A> {
    pub(super) fn start_reconciling(&mut self, cx: &mut Context<A>) {
        self.reconciler.is_running = true;
        self.begin_pass(cx);
    }

    pub(super) fn on_reconcile_timer(&mut self, cx: &mut Context<A>, serf: &mut Serf<A>) {
        self.reconciler.is_pass_due = true;
        self.work(cx, serf);
    }

    /// An event that finds the channel full waits for the next pass.
    pub(super) fn reconcile_event(
        &mut self,
        cx: &mut Context<A>,
        serf: &mut Serf<A>,
        event: MemberEvent,
        peer: Rc<Peer>,
    ) {
        let standing = match event {
            MemberEvent::Update if !self.rules.reconcile_updates => return,
            MemberEvent::Join | MemberEvent::Update => Standing::Alive,
            MemberEvent::Failed => Standing::Failed,
            MemberEvent::Leave => Standing::Left,
            MemberEvent::Reap => Standing::Reaped,
        };
        if self.reconciler.is_running && self.reconciler.events.len() < A::RECONCILE_CHANNEL {
            self.reconciler.events.push_back(Job::Raft(peer, standing));
            self.work(cx, serf);
        }
    }

    pub(super) fn on_reconcile_step(
        &mut self,
        cx: &mut Context<A>,
        serf: &mut Serf<A>,
        result: Result<(), raft::Error>,
    ) {
        let lacks_settings = self.raft.state().autopilot.is_none() && self.autopilot.rules().autopilot;
        match (self.reconciler.wait.take(), result) {
            (None, _) => return,
            (Some(Wait::Write), Ok(())) => {}
            // The first leader writes them from its own config. Later config files do not change them.
            (Some(Wait::Barrier), Ok(())) if lacks_settings => {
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
                if matches!(change, Change::Add(_)) && self.matching() != Matching::IdOrAddress {
                    let mut delegate = Integration::new(serf, self.rules, &self.raft);
                    self.autopilot.remove_dead_servers_now(cx, &mut self.raft, &mut delegate);
                }
                self.reconciler.pass.push(next);
            }
            (Some(Wait::Barrier | Wait::Settings), Err(error)) => say!(cx, Line::BarrierFails(&error)),
            (Some(_), Err(error)) => self.on_member_error(cx, &error),
        }
        self.work(cx, serf);
    }

    /// Whether a pass now, or the work in hand, could change anything.
    pub fn has_reconciling_to_do(&self, roster: &Roster<A>) -> bool {
        let reconciler = &self.reconciler;
        let catalog = &self.raft.state().tables;
        let is_effective = |job: Job| {
            let Job::Raft(peer, standing) = job else { return true };
            match self.raft_change(roster, &peer, standing) {
                Ok(Some(change)) => self.raft.configuration().after(change).is_ok(),
                Err(_) => false,
                Ok(None) => catalog.command_for(&roster.me, &peer, standing).is_some_and(|it| catalog.would_take(&it)),
            }
        };
        let is_busy = !reconciler.is_established || reconciler.wait.is_some() || !reconciler.events.is_empty();
        is_busy || roster.members().filter_map(job_for).chain(self.orphans(roster)).any(is_effective)
    }

    fn matching(&self) -> Matching {
        A::matching(self.autopilot.rules())
    }

    fn begin_pass(&mut self, cx: &mut Context<A>) {
        self.reconciler.is_pass_due = false;
        self.reconciler.takes_events = false;
        self.reconciler.wait = Some(Wait::Barrier);
        cx.set_alarm(&mut self.reconciler.next_pass, INTERVAL, Timer::Reconcile);
        self.raft.propose(cx, None, Waiter::Reconciler);
    }

    /// Takes jobs until one has to wait for Raft.
    fn work(&mut self, cx: &mut Context<A>, serf: &mut Serf<A>) {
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

    fn begin_job(&mut self, cx: &mut Context<A>, roster: &Roster<A>, job: Job) {
        let catalog = &self.raft.state().tables;
        let write = match job {
            Job::Orphan(key) => catalog.removal(key).map(|(name, command)| (name, Standing::Reaped, command)),
            Job::Catalog(peer, standing) => {
                let command = catalog.command_for(&roster.me, &peer, standing);
                command.map(|command| (Rc::clone(&peer.label), standing, command))
            }
            Job::Raft(peer, standing) => return self.begin_raft_job(cx, roster, peer, standing),
        };
        let Some((name, standing, command)) = write else { return };
        say!(cx, Line::WritesCatalog(&name, standing));
        self.reconciler.wait = Some(Wait::Write);
        self.raft.propose(cx, Some(Rc::new(Command::Own(command))), Waiter::Reconciler);
    }

    fn begin_raft_job(&mut self, cx: &mut Context<A>, roster: &Roster<A>, peer: Rc<Peer>, standing: Standing) {
        let change = match self.raft_change(roster, &peer, standing) {
            Ok(Some(change)) => change,
            Ok(None) => return self.begin_job(cx, roster, Job::Catalog(peer, standing)),
            Err(refusal) => return self.on_member_error(cx, &refusal),
        };
        let id_of = |peer: &Peer| voter::<A>(peer, self.raft.rules()).id;
        let next = match (change, standing) {
            (Change::Remove(id), Standing::Alive) => {
                cx.reach(Branch::RemovesClashingPeer);
                say!(
                    cx,
                    if id == id_of(&peer) {
                        Line::RemovesDuplicateId(id)
                    } else {
                        Line::RemovesDuplicateAddress(peer.ip)
                    }
                );
                Job::Raft(peer, standing)
            }
            (Change::Remove(id), _) => {
                let is_live = roster.servers().any(|other| other.status.is_present() && id_of(&other.node) == id);
                cx.reach(if is_live { Branch::RemovesLivePeer } else { Branch::RemovesLeftPeer });
                say!(cx, Line::RemovesServer(id));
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

    fn on_member_error(&mut self, cx: &mut Context<A>, error: &dyn fmt::Display) {
        cx.reach(Branch::FailsToReconcile);
        say!(cx, Line::ReconcileFails(error));
        if !self.rules.reconcile_despite_errors && !self.reconciler.pass.is_empty() {
            self.reconciler.pass.clear();
            self.reconciler.takes_events = false;
        }
    }

    /// The next change that brings the configuration into line with a member.
    fn raft_change(&self, roster: &Roster<A>, peer: &Peer, standing: Standing) -> Result<Option<Change>, Refusal> {
        let configuration = self.raft.configuration();
        let server = raft::Server { is_voter: !self.raft.rules().raft_ids, ..voter::<A>(peer, self.raft.rules()) };
        let is_bootstrap = |peer: &Peer| peer.meta.server.is_some_and(|tags| tags.bootstrap);
        let has_rival = || roster.servers().any(|other| other.node.name != peer.name && is_bootstrap(&other.node));
        let cannot_spare_itself = !self.rules.reconcile_self && configuration.servers().len() < 3;
        match standing {
            _ if !peer.meta.serves(&roster.me.meta) => Ok(None),
            Standing::Alive if peer.name == roster.me.name && cannot_spare_itself => Ok(None),
            Standing::Alive if is_bootstrap(peer) && has_rival() => Ok(None),
            Standing::Alive => self.matching().change_to_add(configuration, server),
            Standing::Left | Standing::Reaped if !is_same_name(peer, &roster.me, &self.rules) => {
                self.matching().change_to_remove(configuration, server)
            }
            _ => Ok(None),
        }
    }

    fn orphans<'a>(&'a self, roster: &'a Roster<A>) -> impl Iterator<Item = Job> + 'a {
        self.raft.state().tables.orphans(|name| roster.member(name).is_some()).map(Job::Orphan)
    }
}

/// A left member is handled again on every pass until it is reaped. A leaving one is not handled.
fn job_for<A: Application>(member: &Member<A>) -> Option<Job> {
    let standing = match member.status {
        Status::Alive => Standing::Alive,
        Status::Failed => Standing::Failed,
        Status::Left => Standing::Left,
        Status::Leaving => return None,
    };
    Some(Job::Raft(Rc::clone(&member.node), standing))
}
