//! UDP packets, and the news that rides on them.
//!
//! Follows memberlist v0.2.2 `net.go`, and `gossip` in `state.go`.

use std::rc::Rc;

use churnsim_engine::{Ip, Name, Protocol};
use derive_where::derive_where;

use super::{Budget, Cx, Delegate, Incarnation, Key, Memberlist, Node, Sequence, State, Timer, Topic, Turn};

// Sizes in bytes, as MessagePack encodes these messages for short names.
const UDP_BUDGET: u32 = 1400 - 2;
const MESSAGE_OVERHEAD: u32 = 2;
const HEAD_BYTES: u32 = 80;
const ALIVE_BYTES: u32 = 52;
const ACCUSATION_BYTES: u32 = 36;

pub struct Packet<D: Delegate> {
    key: Key,
    head: Head<D>,
    broadcasts: Vec<Broadcast<D>>,
}

/// The part of a packet that is handled at once.
#[derive_where(Clone, Copy)]
pub enum Head<D: Delegate> {
    None,
    Ping {
        sequence: Sequence,
        target: Name,
    },
    Relay {
        sequence: Sequence,
        target: Name,
        ip: Ip,
        wants_nack: bool,
    },
    Ack(Sequence),
    Nack(Sequence),
    /// The delegate's own, sent straight to one node.
    User(D::Message),
}

#[derive_where(Clone)]
pub enum Broadcast<D: Delegate> {
    Alive(Rc<Node<D::Meta>>, Incarnation),
    Suspect { name: Name, incarnation: Incarnation, from: Name },
    Dead { name: Name, incarnation: Incarnation, from: Name },
    User(D::Broadcast),
}

impl<D: Delegate> Memberlist<D> {
    #[inline]
    pub fn on_packet(&mut self, cx: &mut Cx<D>, delegate: &mut D, from: Ip, packet: Packet<D>) {
        if !self.can_decrypt(cx, packet.key, Protocol::Udp, from) {
            return;
        }
        self.on_head(cx, delegate, from, packet.head);
        // The rest passes through a queue that gives out alive messages first, and the newest first.
        for broadcast in packet.broadcasts.iter().rev() {
            if let Broadcast::Alive(node, incarnation) = broadcast {
                self.on_alive(cx, delegate, node, *incarnation);
            }
        }
        for broadcast in packet.broadcasts.iter().rev() {
            match *broadcast {
                Broadcast::Alive(..) => {}
                Broadcast::Suspect { name, incarnation, from } => self.on_suspect(cx, name, incarnation, from),
                Broadcast::Dead { name, incarnation, from } => _ = self.on_dead(cx, delegate, name, incarnation, from),
                Broadcast::User(broadcast) => delegate.on_broadcast(cx, broadcast),
            }
        }
    }

    /// Call this after anything that may have queued a message.
    #[inline]
    pub fn keep_gossiping(&mut self, cx: &mut Cx<D>, delegate: &D) {
        if !self.is_gossiping && (!self.queue.is_empty() || delegate.has_news()) {
            self.is_gossiping = true;
            cx.set_timer(self.started.until_next(self.config.gossip_interval, cx.tick()), Timer::Gossip.into());
        }
    }

    /// Whether the message queued in that turn has sends left.
    pub fn is_sending(&self, turn: Turn) -> bool {
        self.queue.holds(turn)
    }

    pub fn send_to(&self, cx: &mut Cx<D>, to: Ip, message: D::Message) {
        self.send_packet(cx, to, Head::User(message), Vec::new());
    }

    pub(super) fn gossip(&mut self, cx: &mut Cx<D>, delegate: &mut D) {
        self.is_gossiping = false;
        let now = cx.now();
        let to_the_dead = self.rules.gossip_to_the_dead;
        let grace = self.config.gossip_to_the_dead;
        let targets = self.pick(cx, self.config.gossip_nodes as usize, |entry| match entry.state {
            State::Alive => true,
            State::Suspect => to_the_dead,
            State::Dead => to_the_dead && now - entry.changed <= grace,
            State::Left => false,
        });
        for &target in &targets {
            let broadcasts = self.take_broadcasts(delegate, UDP_BUDGET);
            if broadcasts.is_empty() {
                break;
            }
            self.send_packet(cx, self.table[target].node.ip, Head::None, broadcasts);
        }
        self.picked = targets;
    }

    pub(super) fn broadcast(&mut self, topic: Topic, broadcast: Broadcast<D>) -> Turn {
        let bytes = match &broadcast {
            Broadcast::Alive(node, _) => ALIVE_BYTES + D::meta_bytes(&node.meta),
            _ => ACCUSATION_BYTES,
        };
        self.queue.push(topic, bytes, broadcast)
    }

    #[inline]
    pub(super) fn send_with_gossip(&mut self, cx: &mut Cx<D>, delegate: &mut D, to: Ip, head: Head<D>) {
        let has_news = !self.queue.is_empty() || delegate.has_news();
        let broadcasts = if has_news { self.take_broadcasts(delegate, UDP_BUDGET - HEAD_BYTES) } else { Vec::new() };
        self.send_packet(cx, to, head, broadcasts);
    }

    #[inline]
    pub(super) fn send_packet(&self, cx: &mut Cx<D>, to: Ip, head: Head<D>, broadcasts: Vec<Broadcast<D>>) {
        cx.send(to.port(self.config.port), Packet { key: self.sending_key(), head, broadcasts }.into());
    }

    fn take_broadcasts(&mut self, delegate: &mut D, bytes: u32) -> Vec<Broadcast<D>> {
        let mut budget = Budget { bytes, retransmit_mult: self.config.retransmit_mult };
        let mut broadcasts = Vec::new();
        self.queue.take(&mut budget, MESSAGE_OVERHEAD, self.order.len(), |broadcast| broadcasts.push(broadcast));
        delegate.take_broadcasts(&mut budget, MESSAGE_OVERHEAD + 1, |own| broadcasts.push(Broadcast::User(own)));
        broadcasts
    }
}
