//! Serf: tells left from failed, remembers both for days, and joins, leaves and reconnects.
//!
//! Follows Serf v0.9.2 `serf/serf.go`. Its [`Rules`] are the changes before and after that release.

mod config;
mod conflict;
mod delegate;
mod intents;
mod join;
mod keys;
mod leave;
mod map_order;
mod query;
mod roster;
mod snapshot;

use std::rc::Rc;

use churnsim_engine::{Context, Duration, Ip, Name, Stream, StreamError, log};

use crate::memberlist::{self, Keyring, Memberlist, Node};

pub use self::config::{Config, Rules};
pub use self::delegate::{Application, MergeDelegate, Packet, StreamMessage, Tags};
use self::intents::Broadcast;
use self::join::Join;
pub use self::join::Joiner;
use self::leave::Wait;
use self::query::QueryId;
pub use self::roster::{Event, Member, MemberEvent, Roster, Status};
pub use self::snapshot::Saved;

pub const REAP_INTERVAL: Duration = Duration::secs(15);
const RECONNECT_INTERVAL: Duration = Duration::secs(30);

churnsim_engine::branches!(pub Branch {
    SeesReturn "a failed or left member comes back",
    SeesUpdate "a member is seen to have restarted without having failed",
    RejoinsFromSnapshot "an agent rejoins from its snapshot",
    FailsToRejoin "no member in the snapshot answers",
    Reconnects "a reconnect to a failed member succeeds",
    ForcesOut "a failed member is forced to leave",
    RefutesLeave "a member refutes a leave intent about itself",
    UndoesLeave "a join intent ends a leave that is under way",
    HearsOfStranger "an intent arrives for an unknown name",
    LeaveTimesOut "a leave times out on a broadcast",
    ReapsLeft "a left member is reaped",
    ReapsFailed "a failed member is reaped",
    Prunes "a member is pruned",
    WinsName "an agent wins the vote on its name",
    LosesName "an agent loses the vote on its name",
});

/// What Serf tells whoever watches the run.
#[derive(Clone, Copy)]
pub enum Report {
    /// It has raised this event about the member with that name and address.
    Member(MemberEvent, Name, Ip),
    /// An intent has moved a member between alive and leaving.
    Intent,
    /// Its keyring has changed.
    Keys,
    /// It has ended its gossip.
    ShutDown,
}

/// A Lamport time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lamport(u32);

impl Lamport {
    fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// Moves a clock past a time that it has seen.
    fn witness(&mut self, seen: Self) {
        *self = seen.next().max(*self);
    }
}

#[derive(Clone, Copy)]
pub enum Timer {
    Reap,
    Reconnect,
    SaveClock,
    Prune(Name),
    BroadcastOverdue,
    LeaveHasSpread,
    QueryOver(QueryId),
}

/// After each call, the owner must call [`Serf::settle`] and then drain `roster.events`.
pub struct Serf<A: Application> {
    pub memberlist: Memberlist<Roster<A>>,
    pub roster: Roster<A>,
    joins: Vec<Join>,
    joins_started: u32,
    waits: Vec<Wait>,
    is_shut_down: bool,
}

impl<A: Application> Serf<A> {
    pub fn start(
        cx: &mut Context<A>,
        me: Rc<Node<A::Tags>>,
        rules: (memberlist::Rules, Rules),
        config: Config,
        merge_delegate: A::MergeDelegate,
        saved: Saved,
        keyring: Keyring,
    ) -> Self {
        let mut roster = Roster::new(cx, Rc::clone(&me), rules.1, config, merge_delegate, saved);
        let known = roster.snapshot.known_peers();
        let memberlist = Memberlist::start(cx, &mut roster, me, rules.0, config.memberlist, keyring);
        let mut serf =
            Self { memberlist, roster, joins: Vec::new(), joins_started: 0, waits: Vec::new(), is_shut_down: false };
        cx.set_timer(REAP_INTERVAL, Timer::Reap.into());
        cx.set_timer(RECONNECT_INTERVAL, Timer::Reconnect.into());
        serf.rejoin(cx, known);
        serf
    }

    #[inline]
    pub fn on_packet(&mut self, cx: &mut Context<A>, from: Ip, packet: Packet<A>) {
        if !self.is_shut_down {
            self.memberlist.on_packet(cx, &mut self.roster, from, packet);
        }
    }

    /// Stops or resumes the gossip about members.
    pub fn mute(&mut self, is_muted: bool) {
        self.memberlist.mute(is_muted);
        self.roster.intents.mute(is_muted);
    }

    pub fn on_stream(&mut self, cx: &mut Context<A>, stream: Stream, message: StreamMessage<A>) {
        self.memberlist.on_stream(cx, &mut self.roster, stream, message);
    }

    pub fn on_closed(&mut self, cx: &mut Context<A>, stream: Stream, error: StreamError) {
        self.memberlist.on_closed(cx, stream, error);
    }

    #[inline]
    pub fn on_memberlist_timer(&mut self, cx: &mut Context<A>, timer: memberlist::Timer) {
        if !self.is_shut_down || matches!(timer, memberlist::Timer::Calls) {
            self.memberlist.on_timer(cx, &mut self.roster, timer);
        }
    }

    pub fn on_timer(&mut self, cx: &mut Context<A>, timer: Timer) {
        match timer {
            Timer::Reap | Timer::Reconnect | Timer::SaveClock if self.is_shut_down => {}
            Timer::Reap => {
                self.roster.reap(cx);
                cx.set_timer(REAP_INTERVAL, Timer::Reap.into());
            }
            Timer::Reconnect => self.reconnect(cx),
            Timer::SaveClock => self.roster.snapshot.on_clock_timer(cx, self.roster.clock),
            Timer::Prune(name) => self.roster.on_prune_timer(cx, name),
            // `settle` finds the wait whose time is up.
            Timer::BroadcastOverdue => {}
            Timer::LeaveHasSpread => self.roster.events.push_back(Event::Left),
            Timer::QueryOver(query) => self.end_poll(cx, query),
        }
    }

    /// Carries on with whatever the last input has unblocked.
    #[inline]
    pub fn settle(&mut self, cx: &mut Context<A>) {
        while let Some((id, result)) = self.memberlist.joins_ended.pop() {
            self.on_join_ended(cx, id, result);
        }
        if !self.waits.is_empty() {
            self.check_waits(cx);
        }
        if self.roster.queries.has_work() {
            self.work_on_queries(cx);
        }
        self.roster.snapshot.watch_clock(cx, self.roster.clock);
        self.memberlist.keep_gossiping(cx, &self.roster);
    }

    /// Whether nothing is under way that could change a member, apart from retries of joins.
    pub fn is_at_rest(&self) -> bool {
        (self.is_shut_down || self.memberlist.is_at_rest() && self.roster.is_at_rest())
            && self.roster.queries.is_at_rest()
            && self.waits.is_empty()
            && self.joins.iter().all(Join::is_retry)
    }

    /// Whether gossip has ended, though the process goes on. The members stay as they were.
    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    fn shut_down(&mut self, cx: &mut Context<A>) {
        if !std::mem::replace(&mut self.is_shut_down, true) {
            log!(cx, Warn, "{}Shutdown without a Leave", self.roster.config.log_prefix);
            self.roster.snapshot.flush();
            // Nothing is reaped any more.
            self.roster.departed.clear();
            cx.report(Report::ShutDown.into());
        }
    }
}
