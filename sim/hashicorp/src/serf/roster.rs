//! Serf's members, which follow memberlist's events.
//!
//! Follows `handleNodeJoin`, `handleNodeLeave`, `handleNodeUpdate` and `reap` in Serf v0.9.2 `serf/serf.go`.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use churnsim_engine::{Context, Duration, Fact, Key, Name, NameMap, Rng, Time, fact, log};

use super::intents::{Broadcast, BufferedIntent};
use super::map_order::MapOrder;
use super::query::Queries;
use super::snapshot::Snapshot;
use super::{Application, Branch, Config, Joiner, Lamport, Report, Rules, Saved};
use crate::Ticket;
use crate::cause_keys::{MEMBER, PROCESS, entry};
use crate::memberlist::{JoinError, Node, TransmitQueue};

const TOMBSTONE_TIMEOUT: Duration = Duration::hours(24);
const INTENT_TIMEOUT: Duration = Duration::mins(5);
/// Until then, the members that an agent hears of are news only to itself.
const FIRST_JOIN: Duration = Duration::secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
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

pub struct Member<A: Application> {
    /// As last known, so an event a day later still carries the old address and node ID.
    pub node: Rc<Node<A::Tags>>,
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
pub enum Event<A: Application> {
    /// With the member's status then. One that joins after a leave intent about it is `leaving` from the start.
    Member(MemberEvent, Rc<Node<A::Tags>>, Option<Status>),
    /// A user event, with its payload.
    User(Name),
    /// A join has ended, with this many addresses joined.
    Joined(Joiner, Result<u32, JoinError>),
    /// An operator's force-leave has been gossiped.
    ForcedLeave(Ticket),
    /// An operator's change of the pool's keys has ended.
    KeysChanged(Ticket, Result<(), String>),
    /// Our own leave is over.
    Left,
}

pub struct Roster<A: Application> {
    pub me: Rc<Node<A::Tags>>,
    pub(super) rules: Rules,
    pub(super) config: Config,
    pub(super) merge_delegate: A::MergeDelegate,
    pub events: VecDeque<Event<A>>,
    pub snapshot: Snapshot,
    pub(super) members: NameMap<Member<A>>,
    pub map_order: MapOrder,
    /// The failed and left members, and when memberlist lost each.
    pub(super) departed: Vec<(Name, Time)>,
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
    pub(super) queries: Queries,
}

impl<A: Application> Roster<A> {
    pub(super) fn new(
        cx: &Context<A>,
        me: Rc<Node<A::Tags>>,
        rules: Rules,
        config: Config,
        merge_delegate: A::MergeDelegate,
        saved: Saved,
    ) -> Self {
        let snapshot = Snapshot::open(cx, saved, config.rejoin_after_leave);
        let (clock, event_clock) = snapshot.clocks();
        Self {
            me,
            rules,
            config,
            merge_delegate,
            events: VecDeque::new(),
            snapshot,
            members: NameMap::default(),
            map_order: MapOrder::default(),
            departed: Vec::new(),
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
            queries: Queries::default(),
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member<A>> {
        self.members.values()
    }

    /// Some of the members, in the order in which one call of Serf's `Members` gives them.
    pub fn in_map_order<'a>(&self, rng: &mut Rng, members: impl Iterator<Item = &'a Member<A>>) -> Vec<&'a Member<A>> {
        let mut members: Vec<_> = members.collect();
        self.map_order.arrange(rng, &mut members, |member| member.node.name);
        members
    }

    #[inline]
    pub fn member(&self, name: Name) -> Option<&Member<A>> {
        self.members.get(name)
    }

    #[allow(clippy::len_without_is_empty, reason = "an agent lists itself")]
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// The failed and left members, and after when each will be reaped.
    pub fn departed(&self) -> impl Iterator<Item = (&Member<A>, Time)> {
        self.departed.iter().map(|&(name, since)| {
            let member = &self.members[name];
            (
                member,
                since + if member.status == Status::Left { TOMBSTONE_TIMEOUT } else { self.config.reconnect_timeout },
            )
        })
    }

    pub(super) fn note_join(&mut self, cx: &mut Context<A>, node: &Rc<Node<A::Tags>>) {
        let (status, intent_time) = match (self.members.get(node.name), self.buffered.get(&node.name)) {
            (Some(known), _) => (Status::Alive, known.intent_time),
            (None, Some(intent)) => (intent.status, intent.time),
            (None, None) => (Status::Alive, Lamport::default()),
        };
        if self.members.insert(node.name, Member { node: Rc::clone(node), status, intent_time }).is_some() {
            cx.reach(Branch::SeesReturn);
            self.departed.retain(|(name, _)| *name != node.name);
        } else {
            self.map_order.insert(node.name);
        }
        log!(cx, Info, "{}EventMemberJoin: {node} {}", self.config.log_prefix, node.ip);
        self.raise(cx, MemberEvent::Join, Rc::clone(node));
    }

    pub(super) fn note_update(&mut self, cx: &mut Context<A>, node: &Rc<Node<A::Tags>>) {
        let Some(member) = self.members.get_mut(node.name) else { return };
        member.node = Rc::clone(node);
        cx.reach(Branch::SeesUpdate);
        log!(cx, Info, "{}EventMemberUpdate: {node}", self.config.log_prefix);
        self.raise(cx, MemberEvent::Update, Rc::clone(node));
    }

    /// Whether the member has left or failed depends on its intent alone, not on memberlist's state.
    pub(super) fn note_leave(&mut self, cx: &mut Context<A>, name: Name) {
        let Some(member) = self.members.get_mut(name).filter(|member| member.status.is_present()) else { return };
        let (status, event) = match member.status {
            Status::Leaving => (Status::Left, MemberEvent::Leave),
            _ => (Status::Failed, MemberEvent::Failed),
        };
        member.status = status;
        let node = Rc::clone(&member.node);
        assert!(self.departed.iter().all(|(departed, _)| *departed != name), "a member departs once");
        self.departed.push((name, cx.now()));
        log!(cx, Info, "{}EventMember{event:?}: {node} {}", self.config.log_prefix, node.ip);
        self.raise(cx, event, node);
    }

    pub(super) fn reap(&mut self, cx: &mut Context<A>) {
        let now = cx.now();
        let due: Vec<Name> =
            self.departed().filter(|(_, due)| *due < now).map(|(member, _)| member.node.name).collect();
        for name in due {
            assert!(!self.members[name].status.is_present(), "only a failed or left member is reaped");
            cx.reach(if self.members[name].status == Status::Left { Branch::ReapsLeft } else { Branch::ReapsFailed });
            log!(cx, Info, "{}EventMemberReap: {}", self.config.log_prefix, cx.text(name));
            self.erase(cx, name);
        }
        if self.rules.timed_intents {
            self.buffered.retain(|_, intent| now - intent.received <= INTENT_TIMEOUT);
        }
    }

    pub(super) fn erase(&mut self, cx: &mut Context<A>, name: Name) {
        self.departed.retain(|(departed, _)| *departed != name);
        if let Some(member) = self.members.remove(name) {
            self.map_order.remove(name);
            self.raise(cx, MemberEvent::Reap, member.node);
        }
    }

    pub(super) fn raise(&mut self, cx: &mut Context<A>, event: MemberEvent, node: Rc<Node<A::Tags>>) {
        self.snapshot.on_member_event(cx, event, node.name, node.ip, self.clock);
        fact!(cx, member_fact(cx, event, &node, self.has_failed_before(&node, cx.now())));
        cx.report(Report::Member(event, node.name, node.ip).into());
        let status = self.member(node.name).map(|member| member.status);
        self.events.push_back(Event::Member(event, node, status));
    }

    /// Whether memberlist lost the member before this instant.
    fn has_failed_before(&self, node: &Node<A::Tags>, now: Time) -> bool {
        self.departed.iter().any(|&(name, since)| name == node.name && since < now)
    }

    pub(super) fn has_other_alive_member(&self) -> bool {
        self.members().any(|member| member.status == Status::Alive && member.node.name != self.me.name)
    }
}

fn member_fact<A: Application>(cx: &Context<A>, event: MemberEvent, node: &Node<A::Tags>, had_failed: bool) -> Fact {
    let own = || Key::own(entry(MEMBER, &node.label));
    let steps = || [Key::steps_on_named(node.name), Key::steps_at(node.ip)];
    let fact = match event {
        MemberEvent::Join if cx.uptime() < FIRST_JOIN => {
            Fact::detail(format!("learns of {node}")).reads([Key::own(PROCESS)])
        }
        MemberEvent::Join => Fact::notable(format!("sees {node} join at {}", node.ip)).reads(steps()),
        MemberEvent::Update => Fact::detail(format!("sees {node} change")).reads(steps()),
        MemberEvent::Leave if had_failed => {
            Fact::notable(format!("lists the failed {node} as left, and keeps a tombstone for that name"))
                .reads([own()])
        }
        MemberEvent::Leave => {
            Fact::notable(format!("sees {node} leave, and keeps a tombstone for that name")).reads(steps())
        }
        MemberEvent::Failed => Fact::notable(format!("declares {node} failed")).reads(steps()).reads([Key::network()]),
        MemberEvent::Reap => {
            Fact::notable(format!("reaps {node}, last at {} (EventMemberReap)", node.ip)).reads([own()])
        }
    };
    fact.writes([own(), Key::own(entry(MEMBER, node.ip))])
}
