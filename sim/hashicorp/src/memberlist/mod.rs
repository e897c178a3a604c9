//! memberlist: SWIM failure detection and gossip, keyed by name.
//!
//! Follows memberlist v0.2.2 `memberlist.go`. Its [`Rules`] are the changes before and after that release.

mod config;
mod delegate;
mod gossip;
mod keyring;
mod probe;
mod push_pull;
mod queue;
mod state;

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{Duration, Name, NameMap, Protocol, Stream, StreamError, Tick, Time, log};
use derive_where::derive_where;

use self::delegate::Cx;
use crate::transport::{CallError, Calls, Pooling};

pub use self::config::{Config, Rules};
pub use self::delegate::{Delegate, Node, Veto};
use self::gossip::Broadcast;
pub use self::gossip::Packet;
pub use self::keyring::{Key, KeyChange, KeyError, Keyring};
use self::probe::{Probe, Relay};
pub use self::push_pull::{Exchange, JoinError, JoinId};
pub use self::queue::{Budget, TransmitQueue, Turn};
use self::state::Suspicion;

churnsim_engine::branches!(pub Branch {
    Suspects "a probe fails, and its target becomes suspect",
    ReachesOverTcpOnly "a probe is answered only over TCP",
    DeclaresDead "a suspicion runs out",
    RefutesSuspicion "a member refutes a suspicion",
    RefutesDeath "a member refutes its death",
    RefutesEarlierSelf "a member refutes what its last process announced",
    PingedUnderAnotherName "a member is pinged under another name",
    RefusesAddress "a known name is refused at a new address",
    AcceptsAddress "a left or dead name is accepted at a new address",
    VetoesJoin "a join is vetoed",
    VetoesMember "an alive message is vetoed",
});

/// A member's own count of its refutations. It starts again with each process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Incarnation(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Alive,
    Suspect,
    Dead,
    Left,
}

impl State {
    fn is_gone(self) -> bool {
        matches!(self, Self::Dead | Self::Left)
    }
}

#[derive_where(Clone)]
pub struct Entry<D: Delegate> {
    pub node: Rc<Node<D::Meta>>,
    pub incarnation: Incarnation,
    pub state: State,
    changed: Time,
}

/// The number of a ping.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sequence(u32);

#[derive(Clone, Copy)]
pub enum Timer {
    Probe,
    /// The direct ack for this ping is overdue.
    AckOverdue(Sequence),
    ProbeDeadline(Sequence),
    RelayOverdue(Sequence),
    Suspicion(Name),
    Gossip,
    PushPull,
    Calls,
}

pub enum StreamMessage<D: Delegate> {
    Ping(Key, Name),
    Ack(Key),
    Push(Box<Exchange<D>>),
    Pull(Box<Exchange<D>>),
}

enum Purpose<D: Delegate> {
    Ping(Sequence),
    PushPull(Rc<Node<D::Meta>>),
    Join(JoinId),
}

/// What a queued message is about. A newer one with the same subject replaces it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Member(Name),
    Refutation,
}

pub struct Memberlist<D: Delegate> {
    me: Rc<Node<D::Meta>>,
    rules: Rules,
    config: Config,
    pub keyring: Keyring,
    /// Go's tickers count from their creation, so probes and gossip keep the phase of the start.
    started: Tick,
    table: NameMap<Entry<D>>,
    /// The table's order, which probes and push/pull follow.
    order: Vec<Name>,
    has_left: bool,
    awareness: u32,
    suspicions: BTreeMap<Name, Suspicion>,
    sequence: Sequence,
    probe_index: usize,
    probe: Option<Probe>,
    is_probe_due: bool,
    relays: Vec<Relay>,
    queue: TransmitQueue<Topic, Broadcast<D>>,
    /// The gossip timer runs only while there is something to say.
    is_gossiping: bool,
    calls: Calls<D::Process, Purpose<D>>,
    /// Scratch space for [`Memberlist::pick`].
    picked: Vec<Name>,
    /// The joins that have ended, for the caller to take.
    pub joins_ended: Vec<(JoinId, Result<(), JoinError>)>,
}

impl<D: Delegate> Memberlist<D> {
    pub fn start(
        cx: &mut Cx<D>,
        delegate: &mut D,
        me: Rc<Node<D::Meta>>,
        rules: Rules,
        config: Config,
        keyring: Keyring,
    ) -> Self {
        let mut list = Self {
            me,
            rules,
            config,
            keyring,
            started: cx.tick(),
            table: NameMap::default(),
            order: Vec::new(),
            has_left: false,
            awareness: 0,
            suspicions: BTreeMap::new(),
            sequence: Sequence::default(),
            probe_index: 0,
            probe: None,
            is_probe_due: false,
            relays: Vec::new(),
            queue: TransmitQueue::default(),
            is_gossiping: false,
            calls: Calls::new(config.port, Pooling::None, Timer::Calls.into()),
            picked: Vec::new(),
            joins_ended: Vec::new(),
        };
        list.announce_self(cx, delegate);
        cx.set_timer(config.probe_interval, Timer::Probe.into());
        let first_push_pull = cx.rng().up_to(config.push_pull_interval) + config.push_pull_interval;
        cx.set_timer(first_push_pull, Timer::PushPull.into());
        list
    }

    #[inline]
    pub fn on_timer(&mut self, cx: &mut Cx<D>, delegate: &mut D, timer: Timer) {
        match timer {
            Timer::Probe => self.on_probe_tick(cx, delegate),
            Timer::AckOverdue(sequence) => self.on_ack_overdue(cx, delegate, sequence),
            Timer::ProbeDeadline(sequence) => self.on_probe_deadline(cx, delegate, sequence),
            Timer::RelayOverdue(sequence) => self.on_relay_overdue(cx, delegate, sequence),
            Timer::Suspicion(name) => self.on_suspicion_timer(cx, delegate, name),
            Timer::Gossip => self.gossip(cx, delegate),
            Timer::PushPull => self.push_pull(cx, delegate),
            Timer::Calls => {
                while let Some((purpose, error)) = self.calls.expired(cx) {
                    self.on_call_failed(cx, purpose, error);
                }
            }
        }
    }

    pub fn on_stream(&mut self, cx: &mut Cx<D>, delegate: &mut D, stream: Stream, message: StreamMessage<D>) {
        match message {
            StreamMessage::Ping(key, target) => {
                let from = cx.peer_of(stream).unwrap_or(self.me.ip);
                if self.can_decrypt(cx, key, Protocol::Tcp, from) && self.is_ping_for_me(cx, target, from) {
                    cx.write(stream, StreamMessage::Ack(self.sending_key()).into());
                }
                cx.close(stream);
            }
            StreamMessage::Push(remote) => self.on_push(cx, delegate, stream, &remote),
            StreamMessage::Ack(key) => {
                if let Some(Purpose::Ping(sequence)) = self.calls.answered(cx, stream)
                    && self.stream_error(key).is_none()
                {
                    self.on_stream_ack(sequence);
                }
            }
            StreamMessage::Pull(remote) => {
                if let Some(purpose) = self.calls.answered(cx, stream) {
                    let merged = match self.stream_error(remote.key) {
                        Some(error) => Err(JoinError::Unreadable(error)),
                        None => self.merge(cx, delegate, &remote),
                    };
                    self.end_push_pull(cx, purpose, merged);
                }
            }
        }
    }

    pub fn on_closed(&mut self, cx: &mut Cx<D>, stream: Stream, error: StreamError) {
        if let Some((purpose, error)) = self.calls.closed(cx, stream, error) {
            self.on_call_failed(cx, purpose, error);
        }
    }

    /// Every entry, dead ones that have not been forgotten included.
    pub fn entries(&self) -> impl Iterator<Item = &Entry<D>> {
        self.table.values()
    }

    pub fn own_entry(&self) -> Option<&Entry<D>> {
        self.table.get(self.me.name)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn probe_timeout(&self) -> Duration {
        self.config.probe_timeout.min(self.config.probe_interval)
    }

    /// Whether nothing is under way that could change the table: no news to spread, and no probe in doubt.
    pub fn is_at_rest(&self) -> bool {
        let is_alone = || self.entries().filter(|entry| entry.state == State::Alive).count() == 1;
        let is_in_doubt = self.probe.as_ref().is_some_and(Probe::is_in_doubt);
        !is_in_doubt && (self.queue.is_empty() && self.awareness == 0 || is_alone())
    }

    fn on_call_failed(&mut self, cx: &mut Cx<D>, purpose: Purpose<D>, error: CallError) {
        match purpose {
            // A failed dial counts as no contact, and is not logged.
            Purpose::Ping(_) if error.cause != StreamError::Reset => {}
            Purpose::Ping(_) => log!(cx, Error, "{}Failed fallback ping: {error}", self.config.log_prefix),
            _ => self.end_push_pull(cx, purpose, Err(JoinError::Call(error))),
        }
    }

    /// Picks up to `count` other members at random. It gives up after 3n draws, and so may find fewer than there are.
    fn pick(&mut self, cx: &mut Cx<D>, count: usize, is_wanted: impl Fn(&Entry<D>) -> bool) -> Vec<Name> {
        let mut picked = std::mem::take(&mut self.picked);
        picked.clear();
        for _ in 0..3 * self.order.len() {
            let name = self.order[cx.rng().index(self.order.len())];
            if name != self.me.name && is_wanted(&self.table[name]) && !picked.contains(&name) {
                picked.push(name);
                if picked.len() == count {
                    break;
                }
            }
        }
        picked
    }
}
