//! Following a leader.
//!
//! Follows `runFollower`, `appendEntries` and `installSnapshot` in raft v1.1.2 `raft.go`.

use std::rc::Rc;

use churnsim_engine::Context;

use super::log::{Entry, Payload, Snapshot};
use super::messages::{Append, Sender};
use super::{Application, Branch, Index, Raft, Reply, Report, Role, Timer, Wording};

impl<A: Application> Raft<A> {
    /// Becomes a follower that knows no leader. One that is a follower already keeps its timer.
    pub(super) fn become_follower(&mut self, cx: &mut Context<A>) {
        match self.role {
            Role::Follower { .. } => self.set_leader(cx, None),
            _ => self.begin_following(cx),
        }
    }

    pub(super) fn begin_following(&mut self, cx: &mut Context<A>) {
        let timeout = self.random_timeout(cx);
        self.enter(cx, Role::Follower { has_warned: false }, timeout);
        let address = self.ip.port(A::PORT);
        raft_log!(cx, Info, "entering follower state: follower=\"Node at {address} [Follower]\" leader=");
    }

    pub(super) fn on_heartbeat_timeout(&mut self, cx: &mut Context<A>) {
        if self.last_contact.is_none_or(|last| cx.tick() - last >= self.config.timeout) {
            let last_leader = self.leader;
            self.set_leader(cx, None);
            let Some(reason) = self.reason_not_to_stand() else {
                let last_leader = || last_leader.map(|ip| ip.port(A::PORT).to_string()).unwrap_or_default();
                let what = "heartbeat timeout reached, starting election";
                let field = if A::WORDING == Wording::Old { "last-leader" } else { "last-leader-addr" };
                raft_log!(cx, Warn, "{what}: {field}={}", last_leader());
                cx.reach(Branch::Stands);
                return self.stand(cx, false);
            };
            if let Role::Follower { has_warned: has_warned @ false } = &mut self.role {
                cx.reach(Branch::MayNotStand);
                *has_warned = true;
                raft_log!(cx, Warn, "{reason}");
            }
        }
        let timeout = self.random_timeout(cx);
        cx.set_alarm(&mut self.role_alarm, timeout, Timer::Role.into());
    }

    pub(super) fn reason_not_to_stand(&self) -> Option<&'static str> {
        let configuration = self.configuration();
        let is_old = !self.rules.logged_configuration;
        let has_vote = configuration.has_vote(self.id);
        let is_alone = configuration.servers().len() == 1 && !self.config.bootstraps_alone;
        if configuration.servers().is_empty() || is_old && (!has_vote || is_alone) {
            Some("no known peers, aborting election")
        } else if has_vote {
            None
        } else if self.latest.index == self.committed.index {
            Some("not part of stable configuration, aborting election")
        } else {
            let reason = "heartbeat timeout reached, not part of a stable configuration or a non-voter, \
                          not triggering a leader election";
            let is_removed = configuration.server(self.id).is_none();
            (self.rules.non_voters_never_stand || is_removed && self.rules.removed_never_stand).then_some(reason)
        }
    }

    /// Takes any sender with a current term for the leader.
    #[inline]
    fn accept(&mut self, cx: &mut Context<A>, sender: Sender) -> bool {
        if sender.term < self.stable.term {
            return false;
        }
        if sender.term > self.stable.term || !matches!(self.role, Role::Follower { .. }) {
            self.become_follower(cx);
            self.set_term(cx, sender.term);
        }
        self.stable.lineage = sender.lineage;
        self.set_leader(cx, Some(sender.ip));
        true
    }

    #[inline]
    pub(super) fn on_append(&mut self, cx: &mut Context<A>, append: Append<A::StateMachine>) -> Reply {
        if !self.accept(cx, append.sender) || !self.has_previous(cx, &append) {
            return self.reply(false);
        }
        for (index, entry) in (append.previous_index + 1..).zip(append.entries) {
            if !self.store_entry(cx, index, entry) {
                return self.reply(false);
            }
        }
        let commit = append.commit.min(self.stable.log.last_index());
        if commit > self.commit {
            self.commit_to(cx, commit);
        }
        self.last_contact = Some(cx.tick());
        self.reply(true)
    }

    #[inline]
    fn has_previous(&self, cx: &mut Context<A>, append: &Append<A::StateMachine>) -> bool {
        let Append { previous_index: index, previous_term: remote, .. } = *append;
        let last = self.stable.log.last_index();
        match self.stable.log.term_at(index) {
            _ if index == 0 => return true,
            Some(ours) if ours == remote => return true,
            Some(ours) => raft_log!(cx, Warn, "previous log term mis-match: ours={ours} remote={remote}"),
            None => {
                let what = "failed to get previous log";
                raft_log!(cx, Warn, "{what}: previous-index={index} last-index={last} error=\"log not found\"");
            }
        }
        false
    }

    /// Returns whether the log now holds the entry.
    fn store_entry(&mut self, cx: &mut Context<A>, index: Index, entry: Entry<A::StateMachine>) -> bool {
        let last = self.stable.log.last_index();
        if index <= last {
            if self.stable.log.term_at(index) == Some(entry.term) {
                return true;
            }
            if self.stable.log.after(index - 1).is_none() {
                return false;
            }
            raft_log!(cx, Warn, "clearing log suffix: from={index} to={last}");
            cx.reach(Branch::Truncates);
            self.stable.log.truncate(index);
            if index <= self.commit {
                // The real state machine would keep its old content and then apply a mixture; this one follows the log.
                cx.report(Report::Overwritten(index).into());
                self.load_log();
            } else if index <= self.latest.index {
                self.latest = self.committed.clone();
            }
            cx.report(Report::Configuration.into());
            if self.stable.log.last_index() + 1 != index {
                return false;
            }
        }
        if let Payload::Configuration(configuration) = &entry.payload {
            self.note_configuration(cx, index, configuration);
        }
        self.stable.log.push(entry);
        true
    }

    pub(super) fn on_install(
        &mut self,
        cx: &mut Context<A>,
        sender: Sender,
        snapshot: Rc<Snapshot<A::StateMachine>>,
    ) -> Reply {
        if !self.accept(cx, sender) {
            return self.reply(false);
        }
        self.stable.peer_store = Rc::clone(&snapshot.configuration.configuration);
        cx.reach(Branch::InstallsSnapshot);
        self.stable.log.install(snapshot);
        self.load_log();
        self.last_contact = Some(cx.tick());
        raft_log!(cx, Info, "Installed remote snapshot");
        cx.report(Report::Configuration.into());
        self.reply(true)
    }
}
