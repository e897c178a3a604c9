//! Serf's own messages: intents to join or leave, user events, and queries.
//!
//! Follows the intent handlers of Serf v0.9.2 `serf/serf.go`, and `LocalState` and `MergeRemoteState` in `serf/delegate.go`.

use std::rc::Rc;

use churnsim_engine::{Context, Name, Time, log};

use super::leave::BROADCAST_TIMEOUT;
use super::query::Query;
use super::{Application, Branch, Event, Lamport, MemberEvent, Report, Roster, Status, Timer};
use crate::memberlist::Turn;

const RECENT_EVENTS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Broadcast {
    Join(Name, Lamport),
    Leave {
        name: Name,
        time: Lamport,
        prune: bool,
    },
    /// Its payload is a name, as in the event that announces a leader.
    UserEvent(Name, Lamport),
    Query(Query),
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

impl<A: Application> Roster<A> {
    pub fn send_user_event(&mut self, cx: &mut Context<A>, payload: Name) {
        self.originate(cx, Broadcast::UserEvent(payload, self.event_clock));
    }

    pub(super) fn summary(&self) -> Summary {
        let mut members = Vec::with_capacity(self.members.len());
        members.extend(self.members.iter().map(|(name, member)| (name, member.intent_time, member.status)));
        let events = self.recent_events.iter().copied().collect();
        Summary { clock: self.clock, event_clock: self.event_clock, members, events }
    }

    /// What is learnt here is not gossiped on.
    pub(super) fn merge(&mut self, cx: &mut Context<A>, remote: &Summary, is_join: bool) {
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
        for &(time, payload) in &remote.events {
            self.on_user_event(cx, payload, time);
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

    pub(super) fn originate(&mut self, cx: &mut Context<A>, broadcast: Broadcast) -> Turn {
        self.apply(cx, broadcast);
        self.queue(broadcast)
    }

    pub(super) fn announce_join(&mut self, cx: &mut Context<A>) {
        self.originate(cx, Broadcast::Join(self.me.name, self.clock));
    }

    /// Returns whether the message is news, to be passed on.
    pub(super) fn apply(&mut self, cx: &mut Context<A>, broadcast: Broadcast) -> bool {
        match broadcast {
            Broadcast::Join(name, time) => self.on_join_intent(cx, name, time),
            Broadcast::Leave { name, time, prune } => self.on_leave_intent(cx, name, time, prune),
            Broadcast::UserEvent(payload, time) => self.on_user_event(cx, payload, time),
            Broadcast::Query(query) => self.on_query(query),
        }
    }

    /// Real Serf queues a second copy of a message that it has queued already. Here the copy restarts the first.
    pub(super) fn queue(&mut self, broadcast: Broadcast) -> Turn {
        match broadcast {
            Broadcast::Join(..) => self.intents.push(broadcast, 20, broadcast),
            Broadcast::Leave { .. } => self.intents.push(broadcast, 27, broadcast),
            Broadcast::UserEvent(..) => self.user_events.push(broadcast, 52, broadcast),
            Broadcast::Query(_) => self.queries.queue.push(broadcast, 135, broadcast),
        }
    }

    /// A join intent ends a leave that is under way, but revives no failed or left member.
    #[inline]
    fn on_join_intent(&mut self, cx: &mut Context<A>, name: Name, time: Lamport) -> bool {
        self.clock.witness(time);
        let Some(member) = self.members.get_mut(name) else { return self.buffer(cx, name, Status::Alive, time) };
        if time <= member.intent_time {
            return false;
        }
        member.intent_time = time;
        if member.status == Status::Leaving {
            cx.reach(Branch::UndoesLeave);
            member.status = Status::Alive;
            cx.report(Report::Intent.into());
        }
        true
    }

    fn on_leave_intent(&mut self, cx: &mut Context<A>, name: Name, time: Lamport, prune: bool) -> bool {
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
        let before = member.status;
        let node = Rc::clone(&member.node);
        let is_change = matches!(before, Status::Alive | Status::Failed);
        member.status = if before.is_present() { Status::Leaving } else { Status::Left };
        if is_change || self.rules.store_leave_time {
            member.intent_time = time;
        }
        if before == Status::Failed && self.rules.forced_leave_event {
            cx.reach(Branch::ForcesOut);
            log!(cx, Info, "{}EventMemberLeave (forced): {node} {}", self.config.log_prefix, node.ip);
            self.raise(cx, MemberEvent::Leave, node);
        } else if is_change {
            cx.report(Report::Intent.into());
        }
        if prune && self.rules.prune {
            if before.is_present() {
                self.pending_prunes += 1;
                cx.set_timer(BROADCAST_TIMEOUT + self.config.leave_propagate_delay, Timer::Prune(name).into());
            } else {
                self.prune(cx, name);
            }
        }
        // An old Serf passes on only what changed something. The echo came with prune, which must reach everyone.
        is_change || self.rules.prune
    }

    pub(super) fn on_prune_timer(&mut self, cx: &mut Context<A>, name: Name) {
        self.pending_prunes -= 1;
        self.prune(cx, name);
    }

    fn prune(&mut self, cx: &mut Context<A>, name: Name) {
        if let Some(member) = self.members.get(name) {
            cx.reach(Branch::Prunes);
            log!(cx, Info, "{}EventMemberReap (forced): {} {}", self.config.log_prefix, member.node, member.node.ip);
            self.erase(cx, name);
        }
    }

    fn buffer(&mut self, cx: &mut Context<A>, name: Name, status: Status, time: Lamport) -> bool {
        let is_news = self.buffered.get(&name).is_none_or(|known| time > known.time);
        if is_news {
            cx.reach(Branch::HearsOfStranger);
            self.buffered.insert(name, BufferedIntent { status, time, received: cx.now() });
        }
        is_news
    }

    fn on_user_event(&mut self, cx: &mut Context<A>, payload: Name, time: Lamport) -> bool {
        self.event_clock.witness(time);
        if time < self.event_floor || self.event_clock.0 - time.0 > RECENT_EVENTS as u32 {
            return false;
        }
        let Err(place) = self.recent_events.binary_search(&(time, payload)) else { return false };
        self.recent_events.insert(place, (time, payload));
        while self.recent_events.front().is_some_and(|(old, _)| self.event_clock.0 - old.0 > RECENT_EVENTS as u32) {
            self.recent_events.pop_front();
        }
        self.snapshot.on_user_event(cx, time);
        self.events.push_back(Event::User(payload));
        true
    }
}
