//! Serf's own messages: intents to join or leave, the user event that announces a leader, and queries.

use std::rc::Rc;

use churnsim_engine::{Name, Time, log};

use super::conflict::Query;
use super::leave::BROADCAST_TIMEOUT;
use super::{Event, Lamport, MemberEvent, Roster, Status, Timer};
use crate::branch::Branch;
use crate::memberlist::{Budget, Turn};
use crate::wire::{Cx, Report};

const RECENT_EVENTS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Broadcast {
    Join(Name, Lamport),
    Leave { name: Name, time: Lamport, prune: bool },
    NewLeader(Name, Lamport),
    Conflict(Query),
}

/// An intent about a name that is not a member yet.
pub struct BufferedIntent {
    pub status: Status,
    pub time: Lamport,
    pub received: Time,
}

/// Serf's part of a push/pull. It creates no members, so a newcomer inherits no failed or left ones.
pub struct Summary {
    clock: Lamport,
    event_clock: Lamport,
    members: Vec<(Name, Lamport, Status)>,
    events: Vec<(Lamport, Name)>,
}

impl Roster {
    #[inline]
    pub fn has_news(&self) -> bool {
        !self.intents.is_empty() || !self.user_events.is_empty() || !self.conflicts.queries.is_empty()
    }

    pub fn take_broadcasts(&mut self, budget: &mut Budget, overhead: u32, mut send: impl FnMut(Broadcast)) {
        self.intents.take(budget, overhead, self.members.len(), &mut send);
        self.conflicts.queries.take(budget, overhead, self.members.len(), &mut send);
        self.user_events.take(budget, overhead, self.members.len(), send);
    }

    pub fn on_broadcast(&mut self, cx: &mut Cx, broadcast: Broadcast) {
        if self.apply(cx, broadcast) {
            self.queue(broadcast);
        }
    }

    pub fn announce_leader(&mut self, cx: &mut Cx) {
        self.originate(cx, Broadcast::NewLeader(self.me.name, self.event_clock));
    }

    pub fn summary(&self) -> Summary {
        let mut members = Vec::with_capacity(self.members.len());
        members.extend(self.members.iter().map(|(name, member)| (name, member.intent_time, member.status)));
        let events = self.recent_events.iter().copied().collect();
        Summary { clock: self.clock, event_clock: self.event_clock, members, events }
    }

    /// What is learnt here is not gossiped on.
    pub fn merge(&mut self, cx: &mut Cx, remote: &Summary, is_join: bool) {
        self.clock = self.clock.max(remote.clock);
        self.event_clock = self.event_clock.max(remote.event_clock);
        for &(name, time, _) in remote.members.iter().filter(|member| member.2 == Status::Left) {
            self.on_leave_intent(cx, name, if self.rules.replay_left_later { time.next() } else { time }, false);
        }
        for &(name, time, _) in remote.members.iter().filter(|member| member.2 != Status::Left) {
            self.on_join_intent(cx, name, time);
        }
        if is_join && self.agent_joins > 0 {
            self.event_floor = self.event_floor.max(remote.event_clock);
        }
        for &(time, leader) in &remote.events {
            self.on_user_event(cx, leader, time);
        }
    }

    /// Whether nothing is queued that could change a member.
    pub(super) fn is_at_rest(&self) -> bool {
        // Before `store_leave_time`, a second intent about a member that has left echoes until it is reaped.
        let is_echo = |broadcast: &Broadcast| match *broadcast {
            Broadcast::Leave { name, prune: false, .. } => self.member(name).is_none_or(|m| m.status == Status::Left),
            _ => false,
        };
        let is_silent = self.user_events.is_empty() && self.intents.messages().all(is_echo);
        !self.is_leaving && self.pending_prunes == 0 && (is_silent || !self.has_other_alive_member())
    }

    pub(super) fn originate(&mut self, cx: &mut Cx, broadcast: Broadcast) -> Turn {
        self.apply(cx, broadcast);
        self.queue(broadcast)
    }

    pub(super) fn announce_join(&mut self, cx: &mut Cx) {
        self.originate(cx, Broadcast::Join(self.me.name, self.clock));
    }

    /// Returns whether the message is news, to be passed on.
    pub(super) fn apply(&mut self, cx: &mut Cx, broadcast: Broadcast) -> bool {
        match broadcast {
            Broadcast::Join(name, time) => self.on_join_intent(cx, name, time),
            Broadcast::Leave { name, time, prune } => self.on_leave_intent(cx, name, time, prune),
            Broadcast::NewLeader(leader, time) => self.on_user_event(cx, leader, time),
            Broadcast::Conflict(query) => self.on_query(query),
        }
    }

    /// Real Serf queues a second copy of a message that it has queued already. Here the copy restarts the first.
    pub(super) fn queue(&mut self, broadcast: Broadcast) -> Turn {
        match broadcast {
            Broadcast::Join(..) => self.intents.push(broadcast, 20, broadcast),
            Broadcast::Leave { .. } => self.intents.push(broadcast, 27, broadcast),
            Broadcast::NewLeader(..) => self.user_events.push(broadcast, 52, broadcast),
            Broadcast::Conflict(_) => self.conflicts.queries.push(broadcast, 135, broadcast),
        }
    }

    /// A join intent ends a leave that is under way, but revives no failed or left member.
    #[inline]
    fn on_join_intent(&mut self, cx: &mut Cx, name: Name, time: Lamport) -> bool {
        self.clock.witness(time);
        let Some(member) = self.members.get_mut(name) else { return self.buffer(cx, name, Status::Alive, time) };
        if time <= member.intent_time {
            return false;
        }
        member.intent_time = time;
        if member.status == Status::Leaving {
            cx.reach(Branch::UndoesLeave);
            member.status = Status::Alive;
            cx.report(Report::Intent);
        }
        true
    }

    fn on_leave_intent(&mut self, cx: &mut Cx, name: Name, time: Lamport, prune: bool) -> bool {
        self.clock.witness(time);
        let Some(member) = self.members.get_mut(name) else { return self.buffer(cx, name, Status::Leaving, time) };
        if time <= member.intent_time {
            return false;
        }
        if name == self.me.name && !self.is_leaving {
            cx.reach(Branch::RefutesLeave);
            self.announce_join(cx);
            return false;
        }
        let (before, peer) = (member.status, Rc::clone(&member.peer));
        let is_change = matches!(before, Status::Alive | Status::Failed);
        member.status = if before.is_present() { Status::Leaving } else { Status::Left };
        if is_change || self.rules.store_leave_time {
            member.intent_time = time;
        }
        if before == Status::Failed && self.rules.forced_leave_event {
            cx.reach(Branch::ForcesOut);
            log!(cx, Info, "{}EventMemberLeave (forced): {peer} {}", self.tag(), peer.ip);
            self.raise(cx, MemberEvent::Leave, peer);
        } else if is_change {
            cx.report(Report::Intent);
        }
        if prune && self.rules.prune {
            if before.is_present() {
                self.pending_prunes += 1;
                cx.set_timer(BROADCAST_TIMEOUT + self.propagation_delay(), Timer::Prune(name).into());
            } else {
                self.prune(cx, name);
            }
        }
        // An old Serf passes on only what changed something. The echo came with prune, which must reach everyone.
        is_change || self.rules.prune
    }

    pub(super) fn on_prune_timer(&mut self, cx: &mut Cx, name: Name) {
        self.pending_prunes -= 1;
        self.prune(cx, name);
    }

    fn prune(&mut self, cx: &mut Cx, name: Name) {
        if let Some(member) = self.members.get(name) {
            cx.reach(Branch::Prunes);
            log!(cx, Info, "{}EventMemberReap (forced): {} {}", self.tag(), member.peer, member.peer.ip);
            self.erase(cx, name);
        }
    }

    fn buffer(&mut self, cx: &mut Cx, name: Name, status: Status, time: Lamport) -> bool {
        let is_news = self.buffered.get(&name).is_none_or(|known| time > known.time);
        if is_news {
            cx.reach(Branch::HearsOfStranger);
            self.buffered.insert(name, BufferedIntent { status, time, received: cx.now() });
        }
        is_news
    }

    fn on_user_event(&mut self, cx: &mut Cx, leader: Name, time: Lamport) -> bool {
        self.event_clock.witness(time);
        if time < self.event_floor || self.event_clock.0 - time.0 > RECENT_EVENTS as u32 {
            return false;
        }
        let Err(place) = self.recent_events.binary_search(&(time, leader)) else { return false };
        self.recent_events.insert(place, (time, leader));
        while self.recent_events.front().is_some_and(|(old, _)| self.event_clock.0 - old.0 > RECENT_EVENTS as u32) {
            self.recent_events.pop_front();
        }
        self.snapshot.on_user_event(cx, time);
        self.events.push_back(Event::NewLeader(leader));
        true
    }
}
