//! Leading: proposals, commitment, changes of configuration, the lease, and transfers.
//!
//! Follows `leaderLoop` and `checkLeaderLease` in raft v1.1.2 `raft.go`, and `commitment.go`.

use std::collections::VecDeque;
use std::rc::Rc;

use churnsim_engine::{Context, Duration, Tick, fact};

use super::log::{Entry, Mark, Payload};
use super::messages::{Body, Purpose};
use super::replication::Follower;
use super::{
    Application, Branch, Change, Command, Error, Event, Index, Raft, Report, Response, Role, ServerId, Timer, facts,
};

const MIN_LEASE_CHECK: Duration = Duration::millis(10);

pub struct Leadership<A: Application> {
    pub followers: Vec<Follower>,
    /// The index of this term's first entry. Nothing is committed by counting until that is.
    first_index: Index,
    waiters: VecDeque<(Index, A::Waiter)>,
    changes: VecDeque<(Change, A::Waiter)>,
    transfer: Option<Transfer<A>>,
}

struct Transfer<A: Application> {
    target: ServerId,
    waiter: A::Waiter,
    deadline: Tick,
    is_told: bool,
}

impl<A: Application> Raft<A> {
    pub(super) fn become_leader(&mut self, cx: &mut Context<A>) {
        assert!(matches!(self.role, Role::Candidate(_)), "only a candidate becomes the leader");
        let first_index = self.stable.log.last_index() + 1;
        let leadership = Leadership {
            followers: Vec::new(),
            first_index,
            waiters: VecDeque::new(),
            changes: VecDeque::new(),
            transfer: None,
        };
        self.enter(cx, Role::Leader(Box::new(leadership)), self.lease());
        self.set_leader(cx, Some(self.ip));
        let address = self.ip.port(A::PORT);
        raft_log!(cx, Info, "entering leader state: leader=\"Node at {address} [Leader]\"");
        fact!(cx, facts::elected(self.stable.term));
        cx.report(Report::Elected { term: self.stable.term, lineage: self.stable.lineage }.into());
        self.events.push_back(Event::LeadershipAcquired);
        self.start_and_stop_followers(cx);
        // An old leader's first entry repeats the list of peers, which is how followers learn it.
        let peers = Payload::Configuration(Rc::clone(self.configuration()));
        self.append(cx, if self.rules.logged_configuration { Payload::Noop } else { peers }, A::Waiter::default());
    }

    pub(super) fn end_leadership(&mut self, cx: &mut Context<A>, mut leadership: Leadership<A>) {
        self.last_contact = Some(cx.tick());
        for follower in &mut leadership.followers {
            cx.cancel(&mut follower.next_send);
            self.close_pipeline(cx, follower.server);
        }
        self.events.push_back(Event::LeadershipLost);
        let unfinished =
            leadership.waiters.into_iter().map(|(_, waiter)| Event::Done(waiter, Err(Error::LeadershipLost)));
        let unstarted = leadership.changes.into_iter().map(|(_, waiter)| Event::Done(waiter, Err(Error::NotLeader)));
        let transferred = leadership.transfer.map(|transfer| Event::Done(transfer.waiter, Ok(None)));
        self.events.extend(unfinished.chain(unstarted).chain(transferred));
    }

    /// Appends a command, or with `None` an entry that changes nothing.
    pub fn propose(&mut self, cx: &mut Context<A>, command: Option<Rc<Command<A>>>, waiter: A::Waiter) {
        if self.admit(waiter).is_some() {
            self.append(cx, command.map_or(Payload::Noop, Payload::Command), waiter);
        }
    }

    /// Queues a change of configuration.
    pub fn change(&mut self, cx: &mut Context<A>, change: Change, waiter: A::Waiter) {
        if let Some(leadership) = self.admit(waiter) {
            leadership.changes.push_back((change, waiter));
            self.begin_next_change(cx);
        }
    }

    /// Hands leadership to that voter, or to the most advanced one.
    pub fn transfer(&mut self, cx: &mut Context<A>, target: Option<ServerId>, waiter: A::Waiter) {
        let timeout = self.config.timeout;
        let Some(leadership) = self.admit(waiter) else { return };
        let voters = leadership.followers.iter().filter(|follower| follower.server.is_voter && !follower.is_removed());
        let chosen =
            voters.filter(|follower| target.is_none_or(|id| id == follower.server.id)).rev().max_by_key(|f| f.next);
        let Some(target) = chosen.map(|follower| follower.server.id) else {
            return self.events.push_back(Event::Done(waiter, Err(Error::TransferFailed)));
        };
        leadership.transfer = Some(Transfer { target, waiter, deadline: cx.tick() + timeout, is_told: false });
        cx.set_timer(timeout, Timer::TransferOverdue.into());
        cx.report(Report::Stall.into());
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
    pub(super) fn admit(&mut self, waiter: A::Waiter) -> Option<&mut Leadership<A>> {
        let error = match &mut self.role {
            Role::Leader(leadership) if leadership.transfer.is_none() => return Some(leadership),
            Role::Leader(_) => Error::TransferInProgress,
            _ => Error::NotLeader,
        };
        self.events.push_back(Event::Done(waiter, Err(error)));
        None
    }

    pub(super) fn abort_proposals(&mut self) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let aborted = leadership.waiters.drain(..).map(|(_, waiter)| Event::Done(waiter, Err(Error::AbortedByRestore)));
        self.events.extend(aborted);
    }

    fn append(&mut self, cx: &mut Context<A>, payload: Payload<A::StateMachine>, waiter: A::Waiter) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let index =
            self.stable.log.push(Entry { term: self.stable.term, mark: Mark::at(cx.now()), payload: payload.clone() });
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
    fn begin_next_change(&mut self, cx: &mut Context<A>) {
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
            raft_log!(cx, Info, "updating configuration: {} servers={after}", change.logged(A::WORDING));
            fact!(cx, facts::peers(cx, change, &before));
            match change {
                Change::Add(server) if before.server(server.id).is_none() => cx.report(Report::Added(server.id).into()),
                Change::Remove(id) if before.server(id).is_some() => cx.report(Report::Removed(id).into()),
                _ => {}
            }
            self.append(cx, Payload::Configuration(Rc::new(after)), waiter);
        }
    }

    pub(super) fn advance_commit(&mut self, cx: &mut Context<A>) {
        let Role::Leader(leadership) = &self.role else { return };
        let own = self.configuration().has_vote(self.id).then(|| self.stable.log.last_index());
        let matched = || leadership.voters().map(|follower| follower.matched).chain(own);
        let quorum = self.configuration().quorum();
        let has_quorum = |index: &Index| matched().filter(|matched| matched >= index).count() >= quorum;
        let floor = leadership.first_index.max(self.commit + 1);
        let Some(index) = matched().filter(|&index| index >= floor).filter(has_quorum).max() else { return };
        assert_eq!(self.stable.log.term_at(index), Some(self.stable.term), "only its own entries commit by count");
        let commits_configuration = (self.commit + 1..=index).contains(&leadership.first_index.max(self.latest.index));
        self.commit_to(cx, index);
        if commits_configuration {
            cx.report(Report::Committed(Rc::clone(self.configuration())).into());
        }
        if own.is_none() && self.latest.index <= index {
            cx.reach(Branch::RemovesItself);
            raft_log!(cx, Info, "removed ourself, transitioning to follower");
            self.become_follower(cx);
        } else {
            self.begin_next_change(cx);
        }
    }

    /// Ends the wait for the entry that has just been applied.
    pub(super) fn on_applied(&mut self, response: Option<Response<A>>) {
        let Role::Leader(leadership) = &mut self.role else { return };
        if let Some((_, waiter)) = leadership.waiters.pop_front_if(|(index, _)| *index == self.commit) {
            self.events.push_back(Event::Done(waiter, Ok(response)));
        }
    }

    pub(super) fn check_lease(&mut self, cx: &mut Context<A>) {
        let Role::Leader(leadership) = &self.role else { return };
        let lease = self.lease();
        let mut longest = Duration::ZERO;
        let mut contacted = usize::from(self.configuration().has_vote(self.id));
        for follower in leadership.voters() {
            let silence = cx.tick() - follower.last_contact;
            if silence <= lease {
                contacted += 1;
                longest = longest.max(silence);
            } else if silence <= lease * 3 {
                raft_log!(cx, Warn, "failed to contact: server-id={} time={silence}", follower.server.id);
            }
        }
        if contacted < self.configuration().quorum() {
            cx.reach(Branch::LosesLease);
            raft_log!(cx, Warn, "failed to contact quorum of nodes, stepping down");
            fact!(cx, facts::lease_lost(self.configuration()));
            return self.become_follower(cx);
        }
        cx.set_alarm(&mut self.role_alarm, lease.saturating_sub(longest).max(MIN_LEASE_CHECK), Timer::Role.into());
    }

    pub(super) fn lease(&self) -> Duration {
        self.config.lease
    }

    /// Tells the target of a transfer to stand, once it has caught up.
    #[inline]
    pub(super) fn push_transfer(&mut self, cx: &mut Context<A>) {
        let Role::Leader(leadership) = &mut self.role else { return };
        let Some(transfer) = leadership.transfer.as_mut().filter(|transfer| !transfer.is_told) else { return };
        let is_ready = |f: &&Follower| f.server.id == transfer.target && f.next > self.stable.log.last_index();
        if let Some(server) = leadership.followers.iter().find(is_ready).map(|follower| follower.server) {
            transfer.is_told = true;
            self.call(cx, server, Body::TimeoutNow, Purpose::TimeoutNow);
        }
    }

    pub(super) fn on_transfer_timer(&mut self, cx: &mut Context<A>) {
        if matches!(&self.role, Role::Leader(leading) if leading.transfer.as_ref().is_some_and(|t| t.deadline <= cx.tick()))
        {
            cx.reach(Branch::FailsTransfer);
            self.fail_transfer(cx);
        }
    }

    pub(super) fn fail_transfer(&mut self, cx: &mut Context<A>) {
        if let Role::Leader(leadership) = &mut self.role
            && let Some(transfer) = leadership.transfer.take()
        {
            cx.report(Report::Stall.into());
            self.events.push_back(Event::Done(transfer.waiter, Err(Error::TransferFailed)));
        }
    }
}

impl<A: Application> Leadership<A> {
    fn voters(&self) -> impl Iterator<Item = &Follower> {
        self.followers.iter().filter(|follower| follower.server.is_voter && !follower.is_removed())
    }
}
