//! Serf's members, which follow memberlist's events.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Duration, Name, NameMap, Rng, Time, fact, log};

use super::conflict::Conflicts;
use super::intents::{Broadcast, BufferedIntent};
use super::map_order::MapOrder;
use super::snapshot::Snapshot;
use super::{Joiner, Lamport, Saved};
use crate::agent::Ticket;
use crate::branch::Branch;
use crate::config::AgentConfig;
use crate::facts;
use crate::memberlist::{JoinError, TransmitQueue};
use crate::peer::Peer;
use crate::release::Behaviour;
use crate::wire::{Cx, Report};

const TOMBSTONE_TIMEOUT: Duration = Duration::hours(24);
const INTENT_TIMEOUT: Duration = Duration::mins(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Alive,
    Leaving,
    Left,
    Failed,
}

impl Status {
    /// Whether memberlist still has the member.
    pub fn is_present(self) -> bool {
        matches!(self, Self::Alive | Self::Leaving)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Alive => "alive",
            Self::Leaving => "leaving",
            Self::Left => "left",
            Self::Failed => "failed",
        })
    }
}

pub struct Member {
    /// As last known, so an event a day later still carries the old address and node ID.
    pub peer: Rc<Peer>,
    pub status: Status,
    /// The time of its last intent.
    pub(super) intent_time: Lamport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemberEvent {
    Join,
    Update,
    Failed,
    Leave,
    Reap,
}

/// What Serf tells the agent.
pub enum Event {
    Member(MemberEvent, Rc<Peer>),
    NewLeader(Name),
    /// A join has ended, with this many addresses joined.
    Joined(Joiner, Result<u32, JoinError>),
    /// An operator's force-leave has been gossiped.
    ForcedLeave(Ticket),
    /// Our own leave is over.
    Left,
}

pub struct Roster {
    pub me: Rc<Peer>,
    pub rules: Behaviour,
    pub events: VecDeque<Event>,
    pub snapshot: Snapshot,
    pub(super) members: NameMap<Member>,
    map_order: MapOrder,
    /// The failed and left members, and when memberlist lost each.
    pub(super) departed: Vec<(Name, Time)>,
    reconnect_timeout: Duration,
    pub(super) is_leaving: bool,
    pub(super) clock: Lamport,
    pub(super) intents: TransmitQueue<Broadcast, Broadcast>,
    pub(super) buffered: BTreeMap<Name, BufferedIntent>,
    pub(super) pending_prunes: u32,
    pub(super) event_clock: Lamport,
    /// User events before this time are ignored.
    pub(super) event_floor: Lamport,
    /// How many joins that ignore old user events are under way.
    pub(super) agent_joins: u32,
    pub(super) recent_events: VecDeque<(Lamport, Name)>,
    pub(super) user_events: TransmitQueue<Broadcast, Broadcast>,
    pub(super) conflicts: Conflicts,
}

impl Roster {
    pub(super) fn new(cx: &Cx, me: Rc<Peer>, rules: Behaviour, config: &AgentConfig, saved: Saved) -> Self {
        let snapshot = Snapshot::open(cx, saved, config.rejoin_after_leave);
        let (clock, event_clock) = snapshot.clocks();
        Self {
            me,
            rules,
            events: VecDeque::new(),
            snapshot,
            members: NameMap::default(),
            map_order: MapOrder::default(),
            departed: Vec::new(),
            reconnect_timeout: config.reconnect_timeout,
            is_leaving: false,
            clock: clock.next(),
            intents: TransmitQueue::default(),
            buffered: BTreeMap::new(),
            pending_prunes: 0,
            event_clock: event_clock.next(),
            event_floor: event_clock.next(),
            agent_joins: 0,
            recent_events: VecDeque::new(),
            user_events: TransmitQueue::default(),
            conflicts: Conflicts::default(),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub fn servers(&self) -> impl Iterator<Item = &Member> {
        self.members().filter(|member| member.peer.is_server())
    }

    /// Some of the members, in the order in which one call of Serf's `Members` gives them.
    pub fn in_map_order<'a>(&self, rng: &mut Rng, members: impl Iterator<Item = &'a Member>) -> Vec<&'a Member> {
        let mut members: Vec<_> = members.collect();
        self.map_order.arrange(rng, &mut members, |member| member.peer.name);
        members
    }

    #[inline]
    pub fn member(&self, name: Name) -> Option<&Member> {
        self.members.get(name)
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// The failed and left members, and after when each will be reaped.
    pub fn departed(&self) -> impl Iterator<Item = (&Member, Time)> {
        self.departed.iter().map(|&(name, since)| {
            let member = &self.members[name];
            (member, since + if member.status == Status::Left { TOMBSTONE_TIMEOUT } else { self.reconnect_timeout })
        })
    }

    pub fn on_join(&mut self, cx: &mut Cx, peer: &Rc<Peer>) {
        let (status, intent_time) = match (self.members.get(peer.name), self.buffered.get(&peer.name)) {
            (Some(known), _) => (Status::Alive, known.intent_time),
            (None, Some(intent)) => (intent.status, intent.time),
            (None, None) => (Status::Alive, Lamport::default()),
        };
        if self.members.insert(peer.name, Member { peer: Rc::clone(peer), status, intent_time }).is_some() {
            cx.reach(Branch::SeesReturn);
            self.departed.retain(|(name, _)| *name != peer.name);
        } else {
            self.map_order.insert(peer.name);
        }
        log!(cx, Info, "{}EventMemberJoin: {peer} {}", self.tag(), peer.ip);
        self.raise(cx, MemberEvent::Join, Rc::clone(peer));
    }

    pub fn on_update(&mut self, cx: &mut Cx, peer: &Rc<Peer>) {
        let Some(member) = self.members.get_mut(peer.name) else { return };
        member.peer = Rc::clone(peer);
        cx.reach(Branch::SeesUpdate);
        log!(cx, Info, "{}EventMemberUpdate: {peer}", self.tag());
        self.raise(cx, MemberEvent::Update, Rc::clone(peer));
    }

    /// Whether the member has left or failed depends on its intent alone, not on memberlist's state.
    pub fn on_leave(&mut self, cx: &mut Cx, name: Name) {
        let Some(member) = self.members.get_mut(name).filter(|member| member.status.is_present()) else { return };
        let (status, event) = match member.status {
            Status::Leaving => (Status::Left, MemberEvent::Leave),
            _ => (Status::Failed, MemberEvent::Failed),
        };
        member.status = status;
        let peer = Rc::clone(&member.peer);
        self.departed.push((name, cx.now()));
        log!(cx, Info, "{}EventMember{event:?}: {peer} {}", self.tag(), peer.ip);
        self.raise(cx, event, peer);
    }

    pub(super) fn reap(&mut self, cx: &mut Cx) {
        let now = cx.now();
        let due: Vec<Name> =
            self.departed().filter(|(_, due)| *due < now).map(|(member, _)| member.peer.name).collect();
        for name in due {
            cx.reach(if self.members[name].status == Status::Left { Branch::ReapsLeft } else { Branch::ReapsFailed });
            log!(cx, Info, "{}EventMemberReap: {}", self.tag(), cx.text(name));
            self.erase(cx, name);
        }
        if self.rules.timed_intents {
            self.buffered.retain(|_, intent| now - intent.received <= INTENT_TIMEOUT);
        }
    }

    pub(super) fn erase(&mut self, cx: &mut Cx, name: Name) {
        self.departed.retain(|(departed, _)| *departed != name);
        if let Some(member) = self.members.remove(name) {
            self.map_order.remove(name);
            self.raise(cx, MemberEvent::Reap, member.peer);
        }
    }

    pub(super) fn raise(&mut self, cx: &mut Cx, event: MemberEvent, peer: Rc<Peer>) {
        self.snapshot.on_member_event(cx, event, &peer, self.clock);
        fact!(cx, facts::member(cx, event, &peer, self.has_failed_before(&peer, cx.now())));
        cx.report(Report::Member(event, Rc::clone(&peer)));
        self.events.push_back(Event::Member(event, peer));
    }

    /// Whether memberlist lost the member before this instant.
    fn has_failed_before(&self, peer: &Peer, now: Time) -> bool {
        self.departed.iter().any(|&(name, since)| name == peer.name && since < now)
    }

    pub(super) fn has_other_alive_member(&self) -> bool {
        self.members().any(|member| member.status == Status::Alive && member.peer.name != self.me.name)
    }

    pub(super) fn tag(&self) -> String {
        format!("{}.serf.lan: serf: ", self.me.scope())
    }
}
