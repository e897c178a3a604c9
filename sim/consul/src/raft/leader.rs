//! Leading: proposals, commitment, changes of configuration, the lease, and transfers.

use std::collections::VecDeque;
use std::rc::Rc;

use churnsim_engine::{Duration, Name, Tick, fact, log};

use super::log::{Entry, Payload};
use super::messages::Purpose;
use super::replication::Follower;
use super::{Change, Error, Event, Index, Raft, RaftId, Request, Role, Timer};
use crate::agent::{Command, StoreError, Waiter};
use crate::branch::Branch;
use crate::facts;
use crate::wire::{Cx, Presence, RPC_PORT, Report};

const MIN_LEASE_CHECK: Duration = Duration::millis(10);

pub struct Leadership {
    pub followers: Vec<Follower>,
    /// The index of this term's first entry. Nothing is committed by counting until that is.
    first_index: Index,
    waiters: VecDeque<(Index, Waiter)>,
    changes: VecDeque<(Change, Waiter)>,
    transfer: Option<Transfer>,
}

struct Transfer {
    target: RaftId,
    waiter: Waiter,
    deadline: Tick,
    is_told: bool,
}

impl Raft {
    pub(super) fn become_leader(&mut self, cx: &mut Cx) {
        let first_index = self.stable.log.last_index() + 1;
        let (waiters, changes) = (VecDeque::new(), VecDeque::new());
        let leadership = Leadership { followers: Vec::new(), first_index, waiters, changes, transfer: None };
        self.enter(cx, Role::Leader(Box::new(leadership)), self.lease());
        self.set_leader(cx, Some(self.ip));
        let address = self.ip.port(RPC_PORT);
        log!(cx, Info, "agent.server.raft: entering leader state: leader=\"Node at {address} [Leader]\"");
        fact!(cx, facts::elected(self.stable.term));
        cx.report(Report::Elected { term: self.stable.term, history: self.stable.history });
        self.events.push_back(Event::LeadershipAcquired);
        self.start_and_stop_followers(cx);
        // An old leader's first entry repeats the list of peers, which is how followers learn it.
        let peers = Payload::Configuration(Rc::clone(self.configuration()));
        self.append(cx, if self.rules.logged_configuration { Payload::Noop } else { peers }, Waiter::Nobody);
    }

    pub(super) fn end_leadership(&mut self, cx: &mut Cx, leadership: Leadership) {
        self.last_contact = Some(cx.tick());
        for follower in &leadership.followers {
            self.close_pipeline(cx, follower.seat);
        }
        self.events.push_back(Event::LeadershipLost);
        let unfinished =
            leadership.waiters.into_iter().map(|(_, waiter)| Event::Done(waiter, Err(Error::LeadershipLost)));
        let unstarted = leadership.changes.into_iter().map(|(_, waiter)| Event::Done(waiter, Err(Error::NotLeader)));
        let transferred = leadership.transfer.map(|transfer| Event::Done(transfer.waiter, Ok(())));
        self.events.extend(unfinished.chain(unstarted).chain(transferred));
    }

    /// Appends a command, or with `None` an entry that changes nothing.
    pub fn propose(&mut self, cx: &mut Cx, command: Option<Rc<Command>>, waiter: Waiter) {
        if self.admit(waiter).is_some() {
            self.append(cx, command.map_or(Payload::Noop, Payload::Command), waiter);
        }
    }

    /// Queues a change of configuration.
    pub fn change(&mut self, cx: &mut Cx, change: Change, waiter: Waiter) {
        if let Some(leadership) = self.admit(waiter) {
            leadership.changes.push_back((change, waiter));
            self.begin_next_change(cx);
        }
    }

    /// Hands leadership to that voter, or to the most advanced one.
    pub fn transfer(&mut self, cx: &mut Cx, target: Option<RaftId>, waiter: Waiter) {
        let timeout = self.timeout;
        let Some(leadership) = self.admit(waiter) else { return };
        let voters = leadership.followers.iter().filter(|follower| follower.seat.is_voter && !follower.is_removed());
        let chosen =
            voters.filter(|follower| target.is_none_or(|id| id == follower.seat.id)).rev().max_by_key(|f| f.next);
        let Some(target) = chosen.map(|follower| follower.seat.id) else {
            return self.events.push_back(Event::Done(waiter, Err(Error::TransferFailed)));
        };
        leadership.transfer = Some(Transfer { target, waiter, deadline: cx.tick() + timeout, is_told: false });
        cx.set_timer(timeout, Timer::TransferOverdue.into());
        cx.report(Report::Stall);
        self.push_transfer(cx);
    }

    /// Whether the leader has nothing in hand but plain entries.
    pub fn is_at_rest(&self) -> bool {
        let Role::Leader(leadership) = &self.role else { return true };
        let is_stable = self.commit >= leadership.first_index && self.stable.log.is_plain_after(self.commit);
        is_stable && leadership.changes.is_empty() && leadership.transfer.is_none()
    }

    /// Whether it leads, and is not handing the leadership over.
    pub fn takes_proposals(&self) -> bool {
        matches!(&self.role, Role::Leader(leadership) if leadership.transfer.is_none())
    }

    /// The leadership, if it takes work now. Otherwise the waiter is told why not.
    fn admit(&mut self, waiter: Waiter) -> Option<&mut Leadership> {
        let error = match &mut self.role {
            Role::Leader(leadership) if leadership.transfer.is_none() => return Some(leadership),
            Role::Leader(_) => Error::TransferInProgress,
            _ => Error::NotLeader,
        };
        self.events.push_back(Event::Done(waiter, Err(error)));
        None
    }

    fn append(&mut self, cx: &mut Cx, payload: Payload, waiter: Waiter) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let index = self.stable.log.push(Entry { term: self.stable.term, payload: payload.clone() });
        leadership.waiters.push_back((index, waiter));
        // A configuration takes effect when it is appended.
        if let Payload::Configuration(configuration) = &payload {
            self.note_configuration(cx, index, configuration);
            self.start_and_stop_followers(cx);
        }
        self.trigger_replication(cx);
        self.advance_commit(cx);
    }

    /// One change at a time, and only once the last one and an entry of this term are committed.
    fn begin_next_change(&mut self, cx: &mut Cx) {
        while let Role::Leader(leadership) = &mut self.role
            && self.commit >= leadership.first_index.max(self.latest.index)
            && let Some((change, waiter)) = leadership.changes.pop_front()
        {
            let before = Rc::clone(self.configuration());
            let after = match before.after(change) {
                Ok(after) => after,
                Err(error) => {
                    cx.reach(Branch::RefusesChange);
                    self.events.push_back(Event::Done(waiter, Err(Error::Configuration(error))));
                    continue;
                }
            };
            log!(cx, Info, "agent.server.raft: updating configuration: {change} servers={after}");
            fact!(cx, facts::peers(cx, change, &before));
            match change {
                Change::Add(seat) if before.seat(seat.id).is_none() => cx.report(Report::Peer(seat.id, Presence::In)),
                Change::Remove(id) if before.seat(id).is_some() => cx.report(Report::Peer(id, Presence::Out)),
                _ => {}
            }
            self.append(cx, Payload::Configuration(Rc::new(after)), waiter);
        }
    }

    pub(super) fn advance_commit(&mut self, cx: &mut Cx) {
        let Role::Leader(leadership) = &self.role else { return };
        let own = self.configuration().has_vote(self.id).then(|| self.stable.log.last_index());
        let matched = || leadership.voters().map(|follower| follower.matched).chain(own);
        let quorum = self.configuration().quorum();
        let has_quorum = |index: &Index| matched().filter(|matched| matched >= index).count() >= quorum;
        let floor = leadership.first_index.max(self.commit + 1);
        let Some(index) = matched().filter(|&index| index >= floor).filter(has_quorum).max() else { return };
        let commits_configuration = (self.commit + 1..=index).contains(&leadership.first_index.max(self.latest.index));
        self.commit_to(cx, index);
        if commits_configuration {
            cx.report(Report::Committed(Rc::clone(self.configuration())));
        }
        if own.is_none() && self.latest.index <= index {
            cx.reach(Branch::RemovesItself);
            log!(cx, Info, "agent.server.raft: removed ourself, transitioning to follower");
            self.become_follower(cx);
        } else {
            self.begin_next_change(cx);
        }
    }

    /// Ends the wait for the entry that has just been applied.
    pub(super) fn on_applied(&mut self, cx: &mut Cx, result: Result<Vec<(Name, Option<Presence>)>, StoreError>) {
        let Role::Leader(leadership) = &mut self.role else { return };
        if let Some((_, waiter)) = leadership.waiters.pop_front_if(|(index, _)| *index == self.commit) {
            let report = |(name, presence)| {
                fact!(cx, facts::catalog(cx.text(name), presence));
                cx.report(Report::Catalog(name, presence));
            };
            let result = result.map(|changes| changes.into_iter().for_each(report));
            if result.is_err() {
                cx.reach(Branch::RefusesRegistration);
            }
            self.events.push_back(Event::Done(waiter, result.map_err(Error::Store)));
        }
    }

    pub(super) fn check_lease(&mut self, cx: &mut Cx) {
        let Role::Leader(leadership) = &self.role else { return };
        let (lease, mut longest) = (self.lease(), Duration::ZERO);
        let mut contacted = usize::from(self.configuration().has_vote(self.id));
        for follower in leadership.voters() {
            let silence = cx.tick() - follower.last_contact;
            if silence <= lease {
                contacted += 1;
                longest = longest.max(silence);
            } else if silence <= lease * 3 {
                log!(cx, Warn, "agent.server.raft: failed to contact: server-id={} time={silence}", follower.seat.id);
            }
        }
        if contacted < self.configuration().quorum() {
            cx.reach(Branch::LosesLease);
            log!(cx, Warn, "agent.server.raft: failed to contact quorum of nodes, stepping down");
            fact!(cx, facts::lease_lost(self.configuration()));
            return self.become_follower(cx);
        }
        cx.set_timer(lease.saturating_sub(longest).max(MIN_LEASE_CHECK), Timer::Role(self.spell).into());
    }

    pub(super) fn lease(&self) -> Duration {
        self.timeout / 2
    }

    /// Tells the target of a transfer to stand, once it has caught up.
    #[inline]
    pub(super) fn push_transfer(&mut self, cx: &mut Cx) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let Some(transfer) = leadership.transfer.as_mut().filter(|transfer| !transfer.is_told) else { return };
        let is_ready = |f: &&Follower| f.seat.id == transfer.target && f.next > self.stable.log.last_index();
        if let Some(seat) = leadership.followers.iter().find(is_ready).map(|follower| follower.seat) {
            transfer.is_told = true;
            self.call(cx, seat, Request::TimeoutNow, Purpose::TimeoutNow);
        }
    }

    pub(super) fn on_transfer_timer(&mut self, cx: &mut Cx) {
        if matches!(&self.role, Role::Leader(leading) if leading.transfer.as_ref().is_some_and(|t| t.deadline <= cx.tick()))
        {
            cx.reach(Branch::FailsTransfer);
            self.fail_transfer(cx);
        }
    }

    pub(super) fn fail_transfer(&mut self, cx: &mut Cx) {
        if let Role::Leader(leadership) = &mut self.role
            && let Some(transfer) = leadership.transfer.take()
        {
            cx.report(Report::Stall);
            self.events.push_back(Event::Done(transfer.waiter, Err(Error::TransferFailed)));
        }
    }
}

impl Leadership {
    fn voters(&self) -> impl Iterator<Item = &Follower> {
        self.followers.iter().filter(|follower| follower.seat.is_voter && !follower.is_removed())
    }
}
