//! Failure detection: a direct ping, then relays and TCP.

use churnsim_engine::{Ip, Name, Tick, log};

use super::gossip::Head;
use super::{Incarnation, Memberlist, Purpose, Rumour, Sequence, State, StreamMessage, Timer};
use crate::branch::Branch;
use crate::serf::Roster;
use crate::wire::{Cx, GOSSIP_PORT, Message};

const RELAYS: usize = 3;

/// The one probe under way.
pub struct Probe {
    sequence: Sequence,
    target: Name,
    ip: Ip,
    incarnation: Incarnation,
    deadline: Tick,
    is_overdue: bool,
    expected_nacks: u32,
    nacks: u32,
    answered_over_tcp: bool,
}

impl Probe {
    pub fn is_in_doubt(&self) -> bool {
        self.is_overdue && !self.answered_over_tcp
    }
}

/// A ping sent for another member.
pub struct Relay {
    sequence: Sequence,
    asker: Ip,
    askers_sequence: Sequence,
    wants_nack: bool,
}

impl Memberlist {
    pub(super) fn on_probe_tick(&mut self, cx: &mut Cx, roster: &mut Roster) {
        cx.set_timer(self.started.until_next(self.config.probe_interval, cx.tick()), Timer::Probe.into());
        // Probes never overlap: the tick waits for a slow one to end.
        self.is_probe_due = true;
        if self.probe.is_none() {
            self.next_probe(cx, roster);
        }
    }

    fn next_probe(&mut self, cx: &mut Cx, roster: &mut Roster) {
        self.probe = None;
        if !std::mem::take(&mut self.is_probe_due) {
            return;
        }
        let mut checked = 0;
        while checked < self.order.len() {
            checked += 1;
            let Some(&name) = self.order.get(self.probe_index) else {
                self.reset_order(cx);
                self.probe_index = 0;
                continue;
            };
            self.probe_index += 1;
            if name != self.me.name && !self.table[name].state.is_gone() {
                return self.start_probe(cx, roster, name);
            }
        }
    }

    fn start_probe(&mut self, cx: &mut Cx, roster: &mut Roster, target: Name) {
        let sequence = self.next_sequence();
        let entry = &self.table[target];
        let (ip, incarnation, ping) = (entry.peer.ip, entry.incarnation, Head::Ping { sequence, target });
        if entry.state == State::Suspect && self.rules.lifeguard {
            self.send_packet(cx, ip, ping, vec![Rumour::Suspect { name: target, incarnation, from: self.me.name }]);
        } else {
            self.send_with_gossip(cx, roster, ip, ping);
        }
        self.probe = Some(Probe {
            sequence,
            target,
            ip,
            incarnation,
            deadline: cx.tick() + self.config.probe_interval * u64::from(self.awareness + 1),
            is_overdue: false,
            expected_nacks: 0,
            nacks: 0,
            answered_over_tcp: false,
        });
        cx.set_timer(self.config.probe_timeout, Timer::AckOverdue(sequence).into());
    }

    pub(super) fn on_ack_overdue(&mut self, cx: &mut Cx, roster: &mut Roster, sequence: Sequence) {
        let Some(mut probe) = self.probe.take_if(|probe| probe.sequence == sequence) else { return };
        let (target, wants_nack) = (probe.target, self.rules.lifeguard);
        let relays = self.pick(cx, RELAYS, |entry| entry.state == State::Alive && entry.peer.name != target);
        for &relay in &relays {
            let request = Head::Relay { sequence, target, ip: probe.ip, wants_nack };
            self.send_with_gossip(cx, roster, self.table[relay].peer.ip, request);
        }
        (probe.is_overdue, probe.expected_nacks) = (true, if wants_nack { relays.len() as u32 } else { 0 });
        self.picked = relays;
        let remaining = probe.deadline - cx.tick();
        if self.rules.tcp_fallback {
            let ping = Message::Gossip(StreamMessage::Ping(self.key, target));
            self.calls.call(cx, probe.ip, ping, remaining, Purpose::Ping(sequence));
        }
        cx.set_timer(remaining, Timer::ProbeDeadline(sequence).into());
        self.probe = Some(probe);
    }

    pub(super) fn on_probe_deadline(&mut self, cx: &mut Cx, roster: &mut Roster, sequence: Sequence) {
        let Some(probe) = self.probe.take_if(|probe| probe.sequence == sequence) else { return };
        if probe.answered_over_tcp {
            cx.reach(Branch::ReachesOverTcpOnly);
            let why = "but other probes failed, network may be misconfigured";
            log!(cx, Warn, "{}Was able to connect to {} {why}", self.tag(), cx.text(probe.target));
            self.awareness = self.awareness.saturating_sub(1);
        } else {
            log!(cx, Info, "{}Suspect {} has failed, no acks received", self.tag(), cx.text(probe.target));
            cx.reach(Branch::Suspects);
            self.on_suspect(cx, probe.target, probe.incarnation, self.me.name);
            // Silent relays suggest that the trouble is our own.
            self.raise_awareness(if probe.expected_nacks == 0 { 1 } else { probe.expected_nacks - probe.nacks });
        }
        self.next_probe(cx, roster);
    }

    pub(super) fn on_head(&mut self, cx: &mut Cx, roster: &mut Roster, from: Ip, head: Head) {
        match head {
            Head::None => {}
            Head::Vote(vote) => roster.on_vote(vote),
            Head::Ping { sequence, target } => {
                if self.is_ping_for_me(cx, target, from) {
                    self.send_with_gossip(cx, roster, from, Head::Ack(sequence));
                }
            }
            Head::Ack(sequence) if self.probe_numbered(sequence).is_some() => {
                self.awareness = self.awareness.saturating_sub(1);
                self.next_probe(cx, roster);
            }
            Head::Ack(sequence) => {
                if let Some(relay) = self.take_relay(sequence) {
                    self.send_with_gossip(cx, roster, relay.asker, Head::Ack(relay.askers_sequence));
                }
            }
            Head::Nack(sequence) => {
                if let Some(probe) = self.probe_numbered(sequence) {
                    probe.nacks = (probe.nacks + 1).min(probe.expected_nacks);
                }
            }
            Head::Relay { sequence: askers_sequence, target, ip, wants_nack } => {
                let sequence = self.next_sequence();
                self.relays.push(Relay { sequence, asker: from, askers_sequence, wants_nack });
                self.send_with_gossip(cx, roster, ip, Head::Ping { sequence, target });
                cx.set_timer(self.config.probe_timeout, Timer::RelayOverdue(sequence).into());
            }
        }
    }

    pub(super) fn on_relay_overdue(&mut self, cx: &mut Cx, roster: &mut Roster, sequence: Sequence) {
        if let Some(relay) = self.take_relay(sequence).filter(|relay| relay.wants_nack) {
            self.send_with_gossip(cx, roster, relay.asker, Head::Nack(relay.askers_sequence));
        }
    }

    pub(super) fn on_stream_ack(&mut self, sequence: Sequence) {
        if let Some(probe) = self.probe_numbered(sequence) {
            probe.answered_over_tcp = true;
        }
    }

    /// A ping names its target, so a new name on an old address does not keep the old name alive.
    pub(super) fn is_ping_for_me(&self, cx: &mut Cx, target: Name, from: Ip) -> bool {
        if target != self.me.name {
            cx.reach(Branch::PingedUnderAnotherName);
            let from = from.port(GOSSIP_PORT);
            log!(cx, Warn, "{}Got ping for unexpected node '{}' from={from}", self.tag(), cx.text(target));
        }
        target == self.me.name
    }

    fn probe_numbered(&mut self, sequence: Sequence) -> Option<&mut Probe> {
        self.probe.as_mut().filter(|probe| probe.sequence == sequence)
    }

    fn take_relay(&mut self, sequence: Sequence) -> Option<Relay> {
        Some(self.relays.swap_remove(self.relays.iter().position(|relay| relay.sequence == sequence)?))
    }

    fn next_sequence(&mut self) -> Sequence {
        self.sequence.0 = self.sequence.0.wrapping_add(1);
        self.sequence
    }
}
