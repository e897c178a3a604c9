//! hashicorp/raft: elections, a replicated log, and changes of membership one server at a time.
//!
//! Follows raft v1.1.2 `raft.go`. Its [`Rules`] are the changes before and after that release.

macro_rules! raft_log {
($cx:expr, $level:ident, $($text:tt)*) => {
churnsim_engine::log!($cx, $level, "{}: {}", A::LOGGER, format_args!($($text)*))
};
}

mod application;
mod config;
mod configuration;
mod election;
mod facts;
mod follower;
mod leader;
mod log;
mod messages;
mod replication;
mod restore;
mod startup;

use std::collections::VecDeque;
use std::rc::Rc;

use churnsim_engine::{Alarm, Context, Digest, Duration, Ip, Name, Stream, StreamError, Tick, fact};

use crate::transport::{CallError, Calls, Mishap};

pub use self::application::{
    AddressProvider, Application, Command, Error, Event, Report, Response, StateMachine, Wording,
};
pub use self::config::{Branch, Certificate, Config, Rules};
pub use self::configuration::{Change, Configuration, ConfigurationError, Server, ServerId};
use self::election::Campaign;
use self::leader::Leadership;
use self::log::Payload;
pub use self::log::{Index, Lineage, Log, Snapshot, Stable, Term};
use self::messages::{Body, Poll, Purpose};
pub use self::messages::{Reply, Request};
use self::replication::FollowerId;

const TRANSPORT_TIMEOUT: Duration = Duration::secs(10);
const SNAPSHOT_THRESHOLD: Index = 16_384;

/// Counts the changes of role. A vote that was asked for in an earlier epoch is ignored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct RoleEpoch(u32);

#[derive(Clone, Copy)]
pub enum Timer {
    /// The heartbeat timeout of a follower, the election timeout of a candidate, or a leader's check of its lease.
    Role,
    Replicate(FollowerId),
    Heartbeat(FollowerId),
    TransferOverdue,
    Calls,
}

enum Role<A: Application> {
    Follower { has_warned: bool },
    Candidate(Campaign),
    Leader(Box<Leadership<A>>),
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
pub struct Raft<A: Application> {
    pub events: VecDeque<Event<A>>,
    /// Raft asks it for a peer's address before it falls back on the configured one.
    pub lookup: A::AddressProvider,
    id: ServerId,
    ip: Ip,
    rules: Rules,
    config: Config,
    stable: Stable<A::StateMachine>,
    state: A::StateMachine,
    role: Role<A>,
    role_alarm: Alarm,
    epoch: RoleEpoch,
    leader: Option<Ip>,
    last_contact: Option<Tick>,
    /// Entries are applied as soon as they are known to be committed.
    commit: Index,
    /// The fingerprint of the applied entries. No rule reads it.
    history: Digest,
    latest: Logged,
    committed: Logged,
    followers_started: u32,
    calls: Calls<A, Purpose>,
}

impl<A: Application> Raft<A> {
    pub fn id(&self) -> ServerId {
        self.id
    }

    pub fn term(&self) -> Term {
        self.stable.term
    }

    pub fn is_leader(&self) -> bool {
        matches!(self.role, Role::Leader(_))
    }

    #[inline]
    pub fn is_follower(&self) -> bool {
        matches!(self.role, Role::Follower { .. })
    }

    #[inline]
    pub fn timeout(&self) -> Duration {
        self.config.timeout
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

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn state(&self) -> &A::StateMachine {
        &self.state
    }

    pub fn stable(&self) -> &Stable<A::StateMachine> {
        &self.stable
    }

    /// The term and index of the last entry that it has applied.
    pub fn applied(&self) -> (Term, Index) {
        (self.stable.log.term_at(self.commit).unwrap_or_default(), self.commit)
    }

    /// Whether their certificates let the two talk.
    pub fn trusts(&self, other: &Self) -> bool {
        self.config.certificate == other.config.certificate
    }

    /// The longest time for which an idle leader sends nothing.
    pub fn longest_silence(&self) -> Duration {
        self.config.commit_timeout * 2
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
    pub fn address_of(&self, server: Server, look_up: impl FnOnce(Name) -> Option<Ip>) -> Ip {
        let provided = if A::FINDS_PEERS_BY_ID { self.lookup.provide(server) } else { None };
        provided.unwrap_or_else(|| server.locate(look_up))
    }

    /// Changes the heartbeat and election timeouts. A follower looks at its last contact at once.
    pub fn set_timeout(&mut self, cx: &mut Context<A>, timeout: Duration) {
        self.config.timeout = timeout;
        let wait = match self.role {
            Role::Follower { .. } => Duration::ZERO,
            Role::Candidate(_) => self.random_timeout(cx),
            Role::Leader(_) => return,
        };
        cx.set_alarm(&mut self.role_alarm, wait, Timer::Role.into());
    }

    /// Ends Raft in a process that goes on. The owner must still drain `events`.
    pub fn shut_down(&mut self, cx: &mut Context<A>) {
        self.enter(cx, Role::Follower { has_warned: true }, Duration::ZERO);
        cx.cancel(&mut self.role_alarm);
        self.calls.close_all(cx);
    }

    #[inline]
    pub fn on_timer(&mut self, cx: &mut Context<A>, timer: Timer) {
        match timer {
            Timer::Role => match self.role {
                Role::Follower { .. } => self.on_heartbeat_timeout(cx),
                Role::Candidate(_) => {
                    raft_log!(cx, Warn, "Election timeout reached, restarting election");
                    cx.reach(Branch::StandsAgain);
                    self.stand(cx, false);
                }
                Role::Leader(_) => self.check_lease(cx),
            },
            Timer::Replicate(follower) => self.send_entries(cx, follower),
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
    pub fn on_request(&mut self, cx: &mut Context<A>, stream: Stream, request: Request<A::StateMachine>) {
        let Request(certificate, body) = request;
        let reply = match body {
            _ if certificate != self.config.certificate => Reply { is_foreign: true, ..self.reply(false) },
            Body::Append(append) => self.on_append(cx, append),
            Body::Install(sender, snapshot) => self.on_install(cx, sender, snapshot),
            // The candidate gets no answer, and so counts a refusal.
            Body::Vote(ballot) if ballot.poll == Poll::PreVote && !self.rules.pre_vote => {
                raft_log!(cx, Error, "failed to decode incoming command: error=\"unknown rpc type 4\"");
                return cx.close(stream);
            }
            Body::Vote(ballot) => self.on_vote_request(cx, ballot),
            Body::TimeoutNow => {
                self.stand(cx, true);
                self.reply(true)
            }
        };
        cx.write(stream, reply.into());
    }

    #[inline]
    pub fn on_reply(&mut self, cx: &mut Context<A>, stream: Stream, reply: Reply) {
        if let Some(purpose) = self.calls.answered(cx, stream) {
            let error = || CallError { to: self.ip.port(A::PORT), cause: StreamError::Reset, mishap: Mishap::Tls };
            self.on_call_ended(cx, purpose, if reply.is_foreign { Err(error()) } else { Ok(reply) });
        }
    }

    pub fn on_closed(&mut self, cx: &mut Context<A>, stream: Stream, error: StreamError) {
        if let Some((purpose, error)) = self.calls.closed(cx, stream, error) {
            self.on_call_ended(cx, purpose, Err(error));
        }
    }

    #[inline]
    fn on_call_ended(&mut self, cx: &mut Context<A>, purpose: Purpose, result: Result<Reply, CallError>) {
        match purpose {
            Purpose::Vote(epoch, voter) => self.on_vote_result(cx, epoch, voter, result),
            Purpose::Append(follower, last_sent) => self.on_append_result(cx, follower, last_sent, result),
            Purpose::Heartbeat(follower) => self.on_heartbeat_result(cx, follower, result),
            Purpose::TimeoutNow if result.is_err() => self.fail_transfer(cx),
            Purpose::TimeoutNow => {}
        }
    }

    #[inline]
    fn call(&mut self, cx: &mut Context<A>, to: Server, body: Body<A::StateMachine>, purpose: Purpose) {
        let ip = self.address_of(to, |name| cx.locate(name));
        self.calls.call(cx, ip, Request(self.config.certificate, body).into(), TRANSPORT_TIMEOUT, purpose);
    }

    /// The real transport says this for each new connection, which the model takes to be each vote and each retry.
    fn warn_of_fallback(&self, cx: &mut Context<A>, to: Server) {
        if A::FINDS_PEERS_BY_ID && self.rules.raft_ids && self.lookup.provide(to).is_none() {
            cx.reach(Branch::UsesFallbackAddress);
            let what = "unable to get address for sever, using fallback address";
            let Server { id, address: fallback, .. } = to;
            raft_log!(
                cx,
                Warn,
                "{what}: id={id} fallback={fallback} error=\"Could not find address for server id {id}\""
            );
        }
    }

    #[inline]
    fn reply(&self, is_success: bool) -> Reply {
        Reply { term: self.stable.term, is_success, last_index: self.stable.log.last_index(), is_foreign: false }
    }

    /// Takes on a role. Whatever the last one waited for fails.
    fn enter(&mut self, cx: &mut Context<A>, role: Role<A>, first_timeout: Duration) {
        if let Role::Leader(leadership) = std::mem::replace(&mut self.role, role) {
            self.end_leadership(cx, *leadership);
        }
        self.epoch.0 += 1;
        self.set_leader(cx, None);
        cx.set_alarm(&mut self.role_alarm, first_timeout, Timer::Role.into());
        cx.report(Report::Term.into());
    }

    #[inline]
    fn set_leader(&mut self, cx: &mut Context<A>, leader: Option<Ip>) {
        let before = std::mem::replace(&mut self.leader, leader);
        if before != leader {
            fact!(cx, facts::leader(cx, before, leader));
            cx.report(Report::Leader.into());
        }
    }

    fn set_term(&mut self, cx: &mut Context<A>, term: Term) {
        assert!(term >= self.stable.term, "a term never falls");
        self.stable.term = term;
        cx.report(Report::Term.into());
    }

    /// A duration from the timeout up to twice that.
    fn random_timeout(&self, cx: &mut Context<A>) -> Duration {
        self.config.timeout + cx.rng().up_to(self.config.timeout)
    }

    /// Notes a configuration that has just been appended.
    fn note_configuration(&mut self, cx: &mut Context<A>, index: Index, configuration: &Rc<Configuration>) {
        self.committed = std::mem::replace(&mut self.latest, Logged { index, configuration: Rc::clone(configuration) });
        if self.is_leader() {
            self.stable.peer_store = Rc::clone(configuration);
        }
        cx.report(Report::Configuration.into());
    }

    /// Applies the entries up to that index.
    fn commit_to(&mut self, cx: &mut Context<A>, index: Index) {
        assert!(index <= self.stable.log.last_index(), "only entries in the log are committed");
        if self.latest.index <= index {
            self.committed = self.latest.clone();
        }
        while self.commit < index {
            self.commit += 1;
            let entry = self.stable.log.entry(self.commit);
            self.history = entry.extend(self.history);
            cx.report(
                Report::Applied { lineage: self.stable.lineage, index: self.commit, history: self.history }.into(),
            );
            let response = match &entry.payload {
                Payload::Noop => None,
                Payload::Command(command) => Some(self.state.apply(command)),
                Payload::Configuration(configuration) => {
                    if !self.rules.logged_configuration && !self.is_leader() && self.stable.peer_store != *configuration
                    {
                        self.stable.peer_store = Rc::clone(configuration);
                        cx.report(Report::Configuration.into());
                    }
                    None
                }
            };
            self.on_applied(response);
        }
        if self.commit - self.stable.log.snapshot_index() >= SNAPSHOT_THRESHOLD && self.committed.index <= self.commit {
            self.stable.log.compact(Rc::new(self.snapshot()));
        }
        self.stable.applied = self.commit;
    }
}
