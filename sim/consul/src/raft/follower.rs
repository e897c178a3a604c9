//! Following a leader.

use std::rc::Rc;

use churnsim_engine::log;

use super::log::{Entry, Payload, Snapshot};
use super::messages::{Append, Sender};
use super::{Index, Raft, Reply, Role, Timer};
use crate::branch::Branch;
use crate::wire::{Cx, RPC_PORT, Report};

impl Raft {
    /// Becomes a follower that knows no leader. One that is a follower already keeps its timer.
    pub(super) fn become_follower(&mut self, cx: &mut Cx) {
        match self.role {
            Role::Follower { .. } => self.set_leader(cx, None),
            _ => self.begin_following(cx),
        }
    }

    pub(super) fn begin_following(&mut self, cx: &mut Cx) {
        let timeout = self.random_timeout(cx);
        self.enter(cx, Role::Follower { has_warned: false }, timeout);
        let address = self.ip.port(RPC_PORT);
        log!(cx, Info, "agent.server.raft: entering follower state: follower=\"Node at {address} [Follower]\" leader=");
    }

    pub(super) fn on_heartbeat_timeout(&mut self, cx: &mut Cx) {
        if self.last_contact.is_none_or(|last| cx.tick() - last >= self.timeout) {
            let last_leader = self.leader;
            self.set_leader(cx, None);
            let Some(reason) = self.reason_not_to_stand() else {
                let last_leader = || last_leader.map(|ip| ip.port(RPC_PORT).to_string()).unwrap_or_default();
                let what = "agent.server.raft: heartbeat timeout reached, starting election";
                log!(cx, Warn, "{what}: last-leader={}", last_leader());
                cx.reach(Branch::Stands);
                return self.stand(cx, false);
            };
            if let Role::Follower { has_warned: has_warned @ false } = &mut self.role {
                cx.reach(Branch::MayNotStand);
                *has_warned = true;
                log!(cx, Warn, "agent.server.raft: {reason}");
            }
        }
        let timeout = self.random_timeout(cx);
        cx.set_timer(timeout, Timer::Role(self.spell).into());
    }

    pub(super) fn reason_not_to_stand(&self) -> Option<&'static str> {
        let (configuration, is_old) = (self.configuration(), !self.rules.logged_configuration);
        let has_vote = configuration.has_vote(self.id);
        let is_alone = configuration.seats().len() == 1 && !self.may_stand_alone;
        if configuration.seats().is_empty() || is_old && (!has_vote || is_alone) {
            Some("no known peers, aborting election")
        } else if has_vote {
            None
        } else if self.latest.index == self.committed.index {
            Some("not part of stable configuration, aborting election")
        } else {
            let reason = "heartbeat timeout reached, not part of a stable configuration or a non-voter, \
                          not triggering a leader election";
            let is_removed = configuration.seat(self.id).is_none();
            (self.rules.non_voters_never_stand || is_removed && self.rules.removed_never_stand).then_some(reason)
        }
    }

    /// Takes any sender with a current term for the leader.
    #[inline]
    fn accept(&mut self, cx: &mut Cx, sender: Sender) -> bool {
        if sender.term < self.stable.term {
            return false;
        }
        if sender.term > self.stable.term || !matches!(self.role, Role::Follower { .. }) {
            self.become_follower(cx);
            self.set_term(cx, sender.term);
        }
        self.stable.history = sender.history;
        self.set_leader(cx, Some(sender.ip));
        true
    }

    #[inline]
    pub(super) fn on_append(&mut self, cx: &mut Cx, append: Append) -> Reply {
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
    fn has_previous(&self, cx: &mut Cx, append: &Append) -> bool {
        let (index, remote, last) = (append.previous_index, append.previous_term, self.stable.log.last_index());
        match self.stable.log.term_at(index) {
            _ if index == 0 => return true,
            Some(ours) if ours == remote => return true,
            Some(ours) => log!(cx, Warn, "agent.server.raft: previous log term mis-match: ours={ours} remote={remote}"),
            None => {
                let what = "agent.server.raft: failed to get previous log";
                log!(cx, Warn, "{what}: previous-index={index} last-index={last} error=\"log not found\"");
            }
        }
        false
    }

    /// Returns whether the log now holds the entry.
    fn store_entry(&mut self, cx: &mut Cx, index: Index, entry: Entry) -> bool {
        let last = self.stable.log.last_index();
        if index <= last {
            if self.stable.log.term_at(index) == Some(entry.term) {
                return true;
            }
            if self.stable.log.after(index - 1).is_none() {
                return false;
            }
            log!(cx, Warn, "agent.server.raft: clearing log suffix: from={index} to={last}");
            cx.reach(Branch::Truncates);
            self.stable.log.truncate(index);
            if index <= self.commit {
                // Only a leader of another history overwrites what was committed. The real state machine would keep
                // its old content and then apply a mixture; this one follows the log.
                self.load_log();
            } else if index <= self.latest.index {
                self.latest = self.committed.clone();
            }
            cx.report(Report::Configuration);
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

    pub(super) fn on_install(&mut self, cx: &mut Cx, sender: Sender, snapshot: Rc<Snapshot>) -> Reply {
        if !self.accept(cx, sender) {
            return self.reply(false);
        }
        self.stable.peer_store = Rc::clone(&snapshot.configuration.configuration);
        cx.reach(Branch::InstallsSnapshot);
        self.stable.log.install(snapshot);
        self.load_log();
        self.last_contact = Some(cx.tick());
        log!(cx, Info, "agent.server.raft: Installed remote snapshot");
        cx.report(Report::Configuration);
        self.reply(true)
    }
}
