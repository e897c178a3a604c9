//! hashicorp/raft: elections, a replicated log, and changes of membership one server at a time.

mod configuration;
mod election;
mod follower;
mod leader;
mod log;
mod messages;
mod replication;
mod startup;

use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use churnsim_engine::{Duration, Ip, Stream, StreamError, Tick, fact, log};

pub use self::configuration::{Change, Configuration, ConfigurationError, RaftId, Seat};
use self::election::Campaign;
use self::leader::Leadership;
pub use self::log::{History, Index, Stable, Term};
use self::log::{Payload, Snapshot};
use self::messages::Purpose;
pub use self::messages::{Reply, Request};
use self::replication::FollowerId;
use crate::agent::{Lookup, Store, StoreError, Waiter};
use crate::branch::Branch;
use crate::calls::{CallError, Calls};
use crate::facts;
use crate::release::Behaviour;
use crate::wire::{Cx, Message, RPC_PORT, Report};

const TRANSPORT_TIMEOUT: Duration = Duration::secs(10);
const SNAPSHOT_THRESHOLD: Index = 16_384;

/// Counts the spells as follower, candidate or leader. A timer or reply from an earlier spell is ignored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Spell(u32);

#[derive(Clone, Copy)]
pub enum Timer {
    /// The heartbeat timeout of a follower, the election timeout of a candidate, or a leader's check of its lease.
    Role(Spell),
    Replicate(FollowerId, u32),
    Heartbeat(FollowerId),
    TransferOverdue,
    Calls,
}

enum Role {
    Follower { has_warned: bool },
    Candidate(Campaign),
    Leader(Box<Leadership>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    NotLeader,
    LeadershipLost,
    TransferInProgress,
    TransferFailed,
    Configuration(ConfigurationError),
    /// The entry was committed, but the state machine refused it.
    Store(StoreError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotLeader => f.write_str("node is not the leader"),
            Self::LeadershipLost => f.write_str("leadership lost while committing log"),
            Self::TransferInProgress => f.write_str("leadership transfer in progress"),
            Self::TransferFailed => f.write_str("leadership transfer timeout"),
            Self::Configuration(error) => error.fmt(f),
            Self::Store(error) => error.fmt(f),
        }
    }
}

/// What Raft tells the agent.
pub enum Event {
    LeadershipAcquired,
    LeadershipLost,
    /// A proposal, change or transfer has ended. Each ends exactly once.
    Done(Waiter, Result<(), Error>),
}

/// What autopilot asks of a server.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// `None` if it has never heard from a leader.
    pub last_contact: Option<Duration>,
    pub last_term: Term,
    pub last_index: Index,
}

/// A configuration, and the index of the entry that holds it.
#[derive(Clone, Default)]
struct Logged {
    index: Index,
    configuration: Rc<Configuration>,
}

/// After each call, the owner must drain `events`.
pub struct Raft {
    pub events: VecDeque<Event>,
    /// Consul's server lookup. Raft asks it for a peer's address before it falls back on the configured one.
    pub lookup: Lookup,
    id: RaftId,
    ip: Ip,
    rules: Behaviour,
    /// Both the heartbeat timeout and the election timeout. The leader's lease is half of it.
    timeout: Duration,
    has_pre_vote: bool,
    /// Whether an old server may lead a cluster of one.
    may_stand_alone: bool,
    stable: Stable,
    store: Store,
    role: Role,
    spell: Spell,
    leader: Option<Ip>,
    last_contact: Option<Tick>,
    /// Entries are applied as soon as they are known to be committed.
    commit: Index,
    latest: Logged,
    committed: Logged,
    followers_started: u32,
    calls: Calls<Purpose>,
}

impl Raft {
    pub fn id(&self) -> RaftId {
        self.id
    }

    pub fn term(&self) -> Term {
        self.stable.term
    }

    pub fn is_leader(&self) -> bool {
        matches!(self.role, Role::Leader(_))
    }

    pub fn role_name(&self) -> &'static str {
        match self.role {
            Role::Follower { .. } => "follower",
            Role::Candidate(_) => "candidate",
            Role::Leader(_) => "leader",
        }
    }

    /// The address of the leader, as far as this server knows.
    pub fn leader(&self) -> Option<Ip> {
        self.leader
    }

    /// The configuration in effect.
    pub fn configuration(&self) -> &Rc<Configuration> {
        if self.rules.logged_configuration { &self.latest.configuration } else { &self.stable.peer_store }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn stable(&self) -> &Stable {
        &self.stable
    }

    pub fn stats(&self, now: Tick) -> Stats {
        let last_contact =
            if self.is_leader() { Some(Duration::ZERO) } else { self.last_contact.map(|last| now - last) };
        let (last_term, last_index) = self.stable.log.last();
        Stats { last_contact, last_term, last_index }
    }

    /// Whether this server has applied all that the leader has, apart from entries that change nothing, and has no
    /// entries that the leader lacks.
    pub fn is_committed_through(&self, leader: &Self) -> bool {
        leader.stable.log.is_plain_after(self.commit) && self.stable.log.last_index() <= leader.stable.log.last_index()
    }

    /// Where a call to that peer goes.
    #[inline]
    pub fn address_of(&self, seat: Seat) -> Ip {
        self.lookup.address_of(seat.id).unwrap_or(seat.ip)
    }

    #[inline]
    pub fn on_timer(&mut self, cx: &mut Cx, timer: Timer) {
        match timer {
            Timer::Role(spell) if spell != self.spell => {}
            Timer::Role(_) => match self.role {
                Role::Follower { .. } => self.on_heartbeat_timeout(cx),
                Role::Candidate(_) => {
                    log!(cx, Warn, "agent.server.raft: Election timeout reached, restarting election");
                    cx.reach(Branch::StandsAgain);
                    self.stand(cx, false);
                }
                Role::Leader(_) => self.check_lease(cx),
            },
            Timer::Replicate(follower, round) => self.on_replicate_timer(cx, follower, round),
            Timer::Heartbeat(follower) => self.send_heartbeat(cx, follower),
            Timer::TransferOverdue => self.on_transfer_timer(cx),
            Timer::Calls => {
                while let Some((purpose, error)) = self.calls.expired(cx) {
                    self.on_call_ended(cx, purpose, Err(error));
                }
            }
        }
    }

    /// A request names no recipient and no cluster, so a new process on an old address answers for the old one.
    #[inline]
    pub fn on_request(&mut self, cx: &mut Cx, stream: Stream, request: Request) {
        let reply = match request {
            Request::Append(append) => self.on_append(cx, append),
            Request::Install(sender, snapshot) => self.on_install(cx, sender, snapshot),
            Request::Vote(ballot) => self.on_vote_request(cx, ballot),
            Request::TimeoutNow => {
                self.stand(cx, true);
                self.reply(true)
            }
        };
        cx.write(stream, Message::RaftReply(reply));
    }

    #[inline]
    pub fn on_reply(&mut self, cx: &mut Cx, stream: Stream, reply: Reply) {
        if let Some(purpose) = self.calls.answered(cx, stream) {
            self.on_call_ended(cx, purpose, Ok(reply));
        }
    }

    pub fn on_closed(&mut self, cx: &mut Cx, stream: Stream, error: StreamError) {
        if let Some((purpose, error)) = self.calls.closed(cx, stream, error) {
            self.on_call_ended(cx, purpose, Err(error));
        }
    }

    #[inline]
    fn on_call_ended(&mut self, cx: &mut Cx, purpose: Purpose, result: Result<Reply, CallError>) {
        match purpose {
            Purpose::Vote(spell, voter) => self.on_vote_result(cx, spell, voter, result),
            Purpose::Append(follower, last_sent) => self.on_append_result(cx, follower, last_sent, result),
            Purpose::Heartbeat(follower) => self.on_heartbeat_result(cx, follower, result),
            Purpose::TimeoutNow if result.is_err() => self.fail_transfer(cx),
            Purpose::TimeoutNow => {}
        }
    }

    #[inline]
    fn call(&mut self, cx: &mut Cx, to: Seat, request: Request, purpose: Purpose) {
        self.calls.call(cx, self.address_of(to), Message::Raft(request), TRANSPORT_TIMEOUT, purpose);
    }

    /// The real transport says this for each new connection, which the model takes to be each vote and each retry.
    fn warn_of_fallback(&self, cx: &mut Cx, to: Seat) {
        if self.rules.raft_ids && self.lookup.address_of(to.id).is_none() {
            cx.reach(Branch::UsesFallbackAddress);
            let what = "agent.server.raft: unable to get address for sever, using fallback address";
            let (id, fallback) = (to.id, to.ip.port(RPC_PORT));
            log!(cx, Warn, "{what}: id={id} fallback={fallback} error=\"Could not find address for server id {id}\"");
        }
    }

    #[inline]
    fn reply(&self, is_success: bool) -> Reply {
        Reply { term: self.stable.term, is_success, last_index: self.stable.log.last_index() }
    }

    /// Begins a spell in a role. Whatever the last one waited for fails.
    fn enter(&mut self, cx: &mut Cx, role: Role, first_timeout: Duration) {
        if let Role::Leader(leadership) = std::mem::replace(&mut self.role, role) {
            self.end_leadership(cx, *leadership);
        }
        self.spell.0 += 1;
        self.set_leader(cx, None);
        cx.set_timer(first_timeout, Timer::Role(self.spell).into());
        cx.report(Report::Term);
    }

    #[inline]
    fn set_leader(&mut self, cx: &mut Cx, leader: Option<Ip>) {
        let before = std::mem::replace(&mut self.leader, leader);
        if before != leader {
            fact!(cx, facts::leader(cx, before, leader));
            cx.report(Report::Leader);
        }
    }

    fn set_term(&mut self, cx: &mut Cx, term: Term) {
        self.stable.term = term;
        cx.report(Report::Term);
    }

    /// A duration from the timeout up to twice that.
    fn random_timeout(&self, cx: &mut Cx) -> Duration {
        self.timeout + cx.rng().up_to(self.timeout)
    }

    /// Notes a configuration that has just been appended.
    fn note_configuration(&mut self, cx: &mut Cx, index: Index, configuration: &Rc<Configuration>) {
        self.committed = std::mem::replace(&mut self.latest, Logged { index, configuration: Rc::clone(configuration) });
        if self.is_leader() {
            self.stable.peer_store = Rc::clone(configuration);
        }
        cx.report(Report::Configuration);
    }

    /// Applies the entries up to that index.
    fn commit_to(&mut self, cx: &mut Cx, index: Index) {
        if self.latest.index <= index {
            self.committed = self.latest.clone();
        }
        while self.commit < index {
            self.commit += 1;
            let result = match &self.stable.log.entry(self.commit).payload {
                Payload::Noop => Ok(Vec::new()),
                Payload::Command(command) => self.store.apply(command, &self.rules),
                Payload::Configuration(configuration) => {
                    if !self.rules.logged_configuration && !self.is_leader() && self.stable.peer_store != *configuration
                    {
                        self.stable.peer_store = Rc::clone(configuration);
                        cx.report(Report::Configuration);
                    }
                    Ok(Vec::new())
                }
            };
            self.on_applied(cx, result);
        }
        if self.commit - self.stable.log.snapshot_index() >= SNAPSHOT_THRESHOLD && self.committed.index <= self.commit {
            let term = self.stable.log.entry(self.commit).term;
            let (index, configuration, store) = (self.commit, self.committed.clone(), self.store.clone());
            self.stable.log.compact(Rc::new(Snapshot { index, term, configuration, store }));
        }
    }
}
