//! Failure detection: a direct ping, then relays and TCP.
//!
//! Follows `probe` and `probeNode` in memberlist v0.2.2 `state.go`, and `awareness.go`.

use churnsim_engine::{Ip, Name, Tick, log};

use super::gossip::Head;
use super::{Branch, Broadcast, Cx, Delegate, Incarnation, Memberlist, Purpose, Sequence, State, StreamMessage, Timer};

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

impl<D: Delegate> Memberlist<D> {
    pub(super) fn on_probe_tick(&mut self, cx: &mut Cx<D>, delegate: &mut D) {
        cx.set_timer(self.started.until_next(self.config.probe_interval, cx.tick()), Timer::Probe.into());
        // Probes never overlap: the tick waits for a slow one to end.
        self.is_probe_due = true;
        if self.probe.is_none() {
            self.next_probe(cx, delegate);
        }
    }

    fn next_probe(&mut self, cx: &mut Cx<D>, delegate: &mut D) {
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
                return self.start_probe(cx, delegate, name);
            }
        }
    }

    fn start_probe(&mut self, cx: &mut Cx<D>, delegate: &mut D, target: Name) {
        let sequence = self.next_sequence();
        let entry = &self.table[target];
        let ip = entry.node.ip;
        let incarnation = entry.incarnation;
        let ping = Head::Ping { sequence, target };
        if entry.state == State::Suspect && self.rules.lifeguard {
            self.send_packet(cx, ip, ping, vec![Broadcast::Suspect { name: target, incarnation, from: self.me.name }]);
        } else {
            self.send_with_gossip(cx, delegate, ip, ping);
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

    pub(super) fn on_ack_overdue(&mut self, cx: &mut Cx<D>, delegate: &mut D, sequence: Sequence) {
        let Some(mut probe) = self.probe.take_if(|probe| probe.sequence == sequence) else { return };
        let target = probe.target;
        let wants_nack = self.rules.lifeguard;
        let relays = self.pick(cx, RELAYS, |entry| entry.state == State::Alive && entry.node.name != target);
        for &relay in &relays {
            let request = Head::Relay { sequence, target, ip: probe.ip, wants_nack };
            self.send_with_gossip(cx, delegate, self.table[relay].node.ip, request);
        }
        probe.is_overdue = true;
        probe.expected_nacks = if wants_nack { relays.len() as u32 } else { 0 };
        self.picked = relays;
        let remaining = probe.deadline - cx.tick();
        if self.rules.tcp_fallback {
            let ping = StreamMessage::Ping(self.sending_key(), target).into();
            self.calls.call(cx, probe.ip, ping, remaining, Purpose::Ping(sequence));
        }
        cx.set_timer(remaining, Timer::ProbeDeadline(sequence).into());
        self.probe = Some(probe);
    }

    pub(super) fn on_probe_deadline(&mut self, cx: &mut Cx<D>, delegate: &mut D, sequence: Sequence) {
        let Some(probe) = self.probe.take_if(|probe| probe.sequence == sequence) else { return };
        if probe.answered_over_tcp {
            cx.reach(Branch::ReachesOverTcpOnly);
            let why = "but other probes failed, network may be misconfigured";
            log!(cx, Warn, "{}Was able to connect to {} {why}", self.config.log_prefix, cx.text(probe.target));
            self.awareness = self.awareness.saturating_sub(1);
        } else {
            log!(cx, Info, "{}Suspect {} has failed, no acks received", self.config.log_prefix, cx.text(probe.target));
            cx.reach(Branch::Suspects);
            self.on_suspect(cx, probe.target, probe.incarnation, self.me.name);
            // Silent relays suggest that the trouble is our own.
            self.raise_awareness(if probe.expected_nacks == 0 { 1 } else { probe.expected_nacks - probe.nacks });
        }
        self.next_probe(cx, delegate);
    }

    pub(super) fn on_head(&mut self, cx: &mut Cx<D>, delegate: &mut D, from: Ip, head: Head<D>) {
        match head {
            Head::None => {}
            Head::User(message) => delegate.on_message(message),
            Head::Ping { sequence, target } => {
                if self.is_ping_for_me(cx, target, from) {
                    self.send_with_gossip(cx, delegate, from, Head::Ack(sequence));
                }
            }
            Head::Ack(sequence) if self.probe_numbered(sequence).is_some() => {
                self.awareness = self.awareness.saturating_sub(1);
                self.next_probe(cx, delegate);
            }
            Head::Ack(sequence) => {
                if let Some(relay) = self.take_relay(sequence) {
                    self.send_with_gossip(cx, delegate, relay.asker, Head::Ack(relay.askers_sequence));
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
                self.send_with_gossip(cx, delegate, ip, Head::Ping { sequence, target });
                cx.set_timer(self.config.probe_timeout, Timer::RelayOverdue(sequence).into());
            }
        }
    }

    pub(super) fn on_relay_overdue(&mut self, cx: &mut Cx<D>, delegate: &mut D, sequence: Sequence) {
        if let Some(relay) = self.take_relay(sequence).filter(|relay| relay.wants_nack) {
            self.send_with_gossip(cx, delegate, relay.asker, Head::Nack(relay.askers_sequence));
        }
    }

    pub(super) fn on_stream_ack(&mut self, sequence: Sequence) {
        if let Some(probe) = self.probe_numbered(sequence) {
            probe.answered_over_tcp = true;
        }
    }

    /// A ping names its target, so a new name on an old address does not keep the old name alive.
    pub(super) fn is_ping_for_me(&self, cx: &mut Cx<D>, target: Name, from: Ip) -> bool {
        if target != self.me.name {
            cx.reach(Branch::PingedUnderAnotherName);
            let from = from.port(self.config.port);
            log!(cx, Warn, "{}Got ping for unexpected node '{}' from={from}", self.config.log_prefix, cx.text(target));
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
