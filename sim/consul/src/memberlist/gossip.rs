//! UDP packets, and the news that rides on them.

use std::rc::Rc;

use churnsim_engine::{Duration, Ip, Name};

use super::{GOSSIP_TO_THE_DEAD, Incarnation, Memberlist, Sequence, State, Timer, Topic, Turn};
use crate::config::GossipKey;
use crate::peer::Peer;
use crate::serf::{self, Roster};
use crate::wire::{Cx, GOSSIP_PORT, Message};

// Sizes in bytes, as MessagePack encodes these messages for short names.
const UDP_BUDGET: u32 = 1400 - 2;
const MESSAGE_OVERHEAD: u32 = 2;
const HEAD_BYTES: u32 = 80;
const ALIVE_BYTES: u32 = 52;
const SERVER_TAG_BYTES: u32 = 185;
const CLIENT_TAG_BYTES: u32 = 130;
const ACCUSATION_BYTES: u32 = 36;

pub struct Packet {
    key: GossipKey,
    head: Head,
    rumours: Vec<Rumour>,
}

/// The part of a packet that is handled at once.
#[derive(Clone, Copy)]
pub enum Head {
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
    /// Serf's answer to a query, sent straight to the asker.
    Vote(serf::Vote),
}

#[derive(Clone)]
pub enum Rumour {
    Alive(Rc<Peer>, Incarnation),
    Suspect { name: Name, incarnation: Incarnation, from: Name },
    Dead { name: Name, incarnation: Incarnation, from: Name },
    Serf(serf::Broadcast),
}

/// The room left in a packet.
pub struct Budget {
    pub bytes: u32,
    pub retransmit_mult: u32,
}

impl Memberlist {
    #[inline]
    pub fn on_packet(&mut self, cx: &mut Cx, roster: &mut Roster, from: Ip, packet: Packet) {
        if !self.can_decrypt(cx, packet.key, from) {
            return;
        }
        self.on_head(cx, roster, from, packet.head);
        // The rest passes through a queue that gives out alive messages first, and the newest first.
        for rumour in packet.rumours.iter().rev() {
            if let Rumour::Alive(peer, incarnation) = rumour {
                self.on_alive(cx, roster, peer, *incarnation);
            }
        }
        for rumour in packet.rumours.iter().rev() {
            match *rumour {
                Rumour::Alive(..) => {}
                Rumour::Suspect { name, incarnation, from } => self.on_suspect(cx, name, incarnation, from),
                Rumour::Dead { name, incarnation, from } => drop(self.on_dead(cx, roster, name, incarnation, from)),
                Rumour::Serf(broadcast) => roster.on_broadcast(cx, broadcast),
            }
        }
    }

    /// Call this after anything that may have queued a message.
    #[inline]
    pub fn keep_gossiping(&mut self, cx: &mut Cx, roster: &Roster) {
        if !self.is_gossiping && (!self.queue.is_empty() || roster.has_news()) {
            self.is_gossiping = true;
            cx.set_timer(self.started.until_next(self.config.gossip_interval, cx.tick()), Timer::Gossip.into());
        }
    }

    /// Whether the message queued in that turn has sends left.
    pub fn is_sending(&self, turn: Turn) -> bool {
        self.queue.holds(turn)
    }

    pub fn gossip_interval(&self) -> Duration {
        self.config.gossip_interval
    }

    pub fn send_vote(&self, cx: &mut Cx, to: Ip, vote: serf::Vote) {
        self.send_packet(cx, to, Head::Vote(vote), Vec::new());
    }

    pub(super) fn gossip(&mut self, cx: &mut Cx, roster: &mut Roster) {
        self.is_gossiping = false;
        let (now, to_the_dead) = (cx.now(), self.rules.gossip_to_the_dead);
        let targets = self.pick(cx, self.config.gossip_nodes as usize, |entry| match entry.state {
            State::Alive => true,
            State::Suspect => to_the_dead,
            State::Dead => to_the_dead && now - entry.changed <= GOSSIP_TO_THE_DEAD,
            State::Left => false,
        });
        for &target in &targets {
            let rumours = self.take_rumours(roster, UDP_BUDGET);
            if rumours.is_empty() {
                break;
            }
            self.send_packet(cx, self.table[target].peer.ip, Head::None, rumours);
        }
        self.picked = targets;
    }

    pub(super) fn broadcast(&mut self, topic: Topic, rumour: Rumour) -> Turn {
        let bytes = match &rumour {
            Rumour::Alive(peer, _) if peer.is_server() => ALIVE_BYTES + SERVER_TAG_BYTES,
            Rumour::Alive(..) => ALIVE_BYTES + CLIENT_TAG_BYTES,
            _ => ACCUSATION_BYTES,
        };
        self.queue.push(topic, bytes, rumour)
    }

    #[inline]
    pub(super) fn send_with_gossip(&mut self, cx: &mut Cx, roster: &mut Roster, to: Ip, head: Head) {
        let has_news = !self.queue.is_empty() || roster.has_news();
        let rumours = if has_news { self.take_rumours(roster, UDP_BUDGET - HEAD_BYTES) } else { Vec::new() };
        self.send_packet(cx, to, head, rumours);
    }

    #[inline]
    pub(super) fn send_packet(&self, cx: &mut Cx, to: Ip, head: Head, rumours: Vec<Rumour>) {
        cx.send(to.port(GOSSIP_PORT), Message::Packet(Packet { key: self.key, head, rumours }));
    }

    fn take_rumours(&mut self, roster: &mut Roster, bytes: u32) -> Vec<Rumour> {
        let (mut budget, mut rumours) = (Budget { bytes, retransmit_mult: self.config.retransmit_mult }, Vec::new());
        self.queue.take(&mut budget, MESSAGE_OVERHEAD, self.order.len(), |rumour| rumours.push(rumour));
        roster.take_broadcasts(&mut budget, MESSAGE_OVERHEAD + 1, |broadcast| rumours.push(Rumour::Serf(broadcast)));
        rumours
    }
}
