//! memberlist: SWIM failure detection and gossip, keyed by name. Its delegate is Serf's [`Roster`].

mod gossip;
mod probe;
mod push_pull;
mod queue;
mod state;

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_engine::{Duration, Ip, Name, NameMap, Stream, StreamError, Tick, Time, log};

pub use self::gossip::{Budget, Packet, Rumour};
use self::probe::{Probe, Relay};
pub use self::push_pull::{Exchange, JoinError, JoinId};
pub use self::queue::{TransmitQueue, Turn};
use self::state::Suspicion;
use crate::calls::{CallError, Calls, Pooling};
use crate::config::{GossipConfig, GossipKey};
use crate::peer::Peer;
use crate::release::Behaviour;
use crate::serf::Roster;
use crate::wire::{Cx, GOSSIP_PORT, Message};

const GOSSIP_TO_THE_DEAD: Duration = Duration::secs(30);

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

#[derive(Clone)]
pub struct Entry {
    pub peer: Rc<Peer>,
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

pub enum StreamMessage {
    Ping(GossipKey, Name),
    Ack,
    Push(Box<Exchange>),
    Pull(Box<Exchange>),
}

enum Purpose {
    Ping(Sequence),
    PushPull(Rc<Peer>),
    Join(JoinId),
}

/// What a queued message is about. A newer one with the same subject replaces it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Member(Name),
    Refutation,
}

pub struct Memberlist {
    me: Rc<Peer>,
    rules: Behaviour,
    config: GossipConfig,
    key: GossipKey,
    /// Go's tickers count from their creation, so probes and gossip keep the phase of the start.
    started: Tick,
    table: NameMap<Entry>,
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
    queue: TransmitQueue<Topic, Rumour>,
    /// The gossip timer runs only while there is something to say.
    is_gossiping: bool,
    calls: Calls<Purpose>,
    /// Scratch space for [`Memberlist::pick`].
    picked: Vec<Name>,
    /// The joins that have ended, for Serf to take.
    pub joins_ended: Vec<(JoinId, Result<(), JoinError>)>,
}

impl Memberlist {
    pub fn start(cx: &mut Cx, roster: &mut Roster, config: GossipConfig, key: GossipKey) -> Self {
        let mut list = Self {
            me: Rc::clone(&roster.me),
            rules: roster.rules,
            config,
            key,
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
            calls: Calls::new(GOSSIP_PORT, Pooling::None, Timer::Calls.into()),
            picked: Vec::new(),
            joins_ended: Vec::new(),
        };
        list.announce_self(cx, roster);
        cx.set_timer(config.probe_interval, Timer::Probe.into());
        let first_push_pull = cx.rng().up_to(push_pull::INTERVAL) + push_pull::INTERVAL;
        cx.set_timer(first_push_pull, Timer::PushPull.into());
        list
    }

    #[inline]
    pub fn on_timer(&mut self, cx: &mut Cx, roster: &mut Roster, timer: Timer) {
        match timer {
            Timer::Probe => self.on_probe_tick(cx, roster),
            Timer::AckOverdue(sequence) => self.on_ack_overdue(cx, roster, sequence),
            Timer::ProbeDeadline(sequence) => self.on_probe_deadline(cx, roster, sequence),
            Timer::RelayOverdue(sequence) => self.on_relay_overdue(cx, roster, sequence),
            Timer::Suspicion(name) => self.on_suspicion_timer(cx, roster, name),
            Timer::Gossip => self.gossip(cx, roster),
            Timer::PushPull => self.push_pull(cx, roster),
            Timer::Calls => {
                while let Some((purpose, error)) = self.calls.expired(cx) {
                    self.on_call_failed(cx, purpose, error);
                }
            }
        }
    }

    pub fn on_stream(&mut self, cx: &mut Cx, roster: &mut Roster, stream: Stream, message: StreamMessage) {
        match message {
            StreamMessage::Ping(key, target) => {
                let from = cx.peer_of(stream).unwrap_or(self.me.ip);
                if self.can_decrypt(cx, key, from) && self.is_ping_for_me(cx, target, from) {
                    cx.write(stream, Message::Gossip(StreamMessage::Ack));
                }
                cx.close(stream);
            }
            StreamMessage::Push(remote) => self.on_push(cx, roster, stream, &remote),
            StreamMessage::Ack => {
                if let Some(Purpose::Ping(sequence)) = self.calls.answered(cx, stream) {
                    self.on_stream_ack(sequence);
                }
            }
            StreamMessage::Pull(remote) => {
                if let Some(purpose) = self.calls.answered(cx, stream) {
                    let merged = self.merge(cx, roster, &remote);
                    self.end_push_pull(cx, purpose, merged);
                }
            }
        }
    }

    pub fn on_closed(&mut self, cx: &mut Cx, stream: Stream, error: StreamError) {
        if let Some((purpose, error)) = self.calls.closed(cx, stream, error) {
            self.on_call_failed(cx, purpose, error);
        }
    }

    /// Every entry, dead ones that have not been forgotten included.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.table.values()
    }

    pub fn own_entry(&self) -> Option<&Entry> {
        self.table.get(self.me.name)
    }

    pub fn key(&self) -> GossipKey {
        self.key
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

    fn on_call_failed(&mut self, cx: &mut Cx, purpose: Purpose, error: CallError) {
        match purpose {
            // A failed dial counts as no contact, and is not logged.
            Purpose::Ping(_) if error.cause != StreamError::Reset => {}
            Purpose::Ping(_) => log!(cx, Error, "{}Failed fallback ping: {error}", self.tag()),
            _ => self.end_push_pull(cx, purpose, Err(JoinError::Call(error))),
        }
    }

    /// Picks up to `count` other members at random. It gives up after 3n draws, and so may find fewer than there are.
    fn pick(&mut self, cx: &mut Cx, count: usize, is_wanted: impl Fn(&Entry) -> bool) -> Vec<Name> {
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

    fn can_decrypt(&self, cx: &mut Cx, key: GossipKey, from: Ip) -> bool {
        if key != self.key {
            log!(cx, Error, "{}failed to receive: No installed keys could decrypt the message from={from}", self.tag());
        }
        key == self.key
    }

    fn tag(&self) -> String {
        format!("{}.memberlist.lan: memberlist: ", self.me.scope())
    }
}
