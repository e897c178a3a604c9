//! How alive, suspect and dead messages change the table.

use std::rc::Rc;

use churnsim_engine::{Duration, Name, Tick, Time, log};

use super::{Entry, GOSSIP_TO_THE_DEAD, Incarnation, Memberlist, Rumour, State, Timer, Topic, Turn};
use crate::agent::merge_veto;
use crate::branch::Branch;
use crate::peer::Peer;
use crate::serf::Roster;
use crate::wire::{Cx, GOSSIP_PORT};

const DEAD_NODE_RECLAIM: Duration = Duration::secs(30);
const SUSPICION_MAX_MULT: u64 = 6;
const MAX_AWARENESS: u32 = 7;

/// A timer that other members' accusations shorten.
pub struct Suspicion {
    started: Tick,
    shortest: Duration,
    wanted_confirmations: usize,
    /// The first accuser, and those who have confirmed.
    accusers: Vec<Name>,
}

impl Suspicion {
    fn confirmations(&self) -> usize {
        self.accusers.len() - 1
    }

    fn due(&self) -> Tick {
        if self.wanted_confirmations == 0 {
            return self.started + self.shortest;
        }
        let (shortest, longest) = (self.shortest.as_secs_f64(), (self.shortest * SUSPICION_MAX_MULT).as_secs_f64());
        let progress = libm::log(self.confirmations() as f64 + 1.0) / libm::log(self.wanted_confirmations as f64 + 1.0);
        let timeout = Duration::millis((1000.0 * (longest - progress * (longest - shortest))) as u64);
        self.started + timeout.max(self.shortest)
    }
}

impl Memberlist {
    pub(super) fn announce_self(&mut self, cx: &mut Cx, roster: &mut Roster) {
        let me = Rc::clone(&self.me);
        self.insert_unknown(cx, &me);
        self.accept_alive(cx, roster, &me, Incarnation(1));
    }

    /// Gossips our own death. Returns that message's turn, if there is anyone to tell.
    pub fn leave(&mut self, cx: &mut Cx, roster: &mut Roster) -> Option<Turn> {
        self.has_left = true;
        let (name, incarnation) = (self.me.name, self.own_entry()?.incarnation);
        let turn = self.on_dead(cx, roster, name, incarnation, name);
        turn.filter(|_| self.entries().any(|entry| !entry.state.is_gone()))
    }

    pub(super) fn on_alive(&mut self, cx: &mut Cx, roster: &mut Roster, peer: &Rc<Peer>, incarnation: Incarnation) {
        let known = self.table.get(peer.name);
        // Most of what arrives is old news about a process that is known already.
        if known.is_some_and(|entry| Rc::ptr_eq(&entry.peer, peer) && incarnation <= entry.incarnation) {
            return;
        }
        let is_me = peer.name == self.me.name;
        if is_me && self.has_left {
            return;
        }
        if self.rules.veto_single_alive
            && let Err(veto) = merge_veto(&self.me, &self.rules, std::iter::once(peer))
        {
            cx.reach(Branch::VetoesMember);
            log!(cx, Warn, "{}ignoring alive message for '{peer}': {veto}", self.tag());
            return;
        }
        if known.is_none() {
            self.insert_unknown(cx, peer);
        }
        let entry = &self.table[peer.name];
        if entry.peer.ip != peer.ip {
            if self.may_move(cx, roster, entry, peer) {
                self.accept_alive(cx, roster, peer, incarnation);
            }
        } else if !is_me {
            if incarnation > entry.incarnation {
                self.accept_alive(cx, roster, peer, incarnation);
            }
        } else if incarnation > entry.incarnation
            || incarnation == entry.incarnation && peer.encoding != self.me.encoding
        {
            self.refute(incarnation);
            cx.reach(Branch::RefutesEarlierSelf);
            log!(cx, Warn, "{}Refuting an alive message for '{peer}' ({})", self.tag(), peer.ip.port(GOSSIP_PORT));
        }
    }

    /// Whether a known name may take the address of `claimant`, whatever its incarnation.
    fn may_move(&self, cx: &mut Cx, roster: &mut Roster, entry: &Entry, claimant: &Peer) -> bool {
        let (mine, theirs) = (entry.peer.ip.port(GOSSIP_PORT), claimant.ip.port(GOSSIP_PORT));
        let is_reclaimable = self.rules.reclaim_dead_address && cx.now() - entry.changed > DEAD_NODE_RECLAIM;
        if entry.state == State::Left || entry.state == State::Dead && is_reclaimable {
            cx.reach(Branch::AcceptsAddress);
            log!(cx, Info, "{}Updating address for left or failed node {claimant} from {mine} to {theirs}", self.tag());
            return true;
        }
        cx.reach(Branch::RefusesAddress);
        let state = entry.state as u8;
        log!(
            cx,
            Error,
            "{}Conflicting address for {claimant}. Mine: {mine} Theirs: {theirs} Old state: {state}",
            self.tag()
        );
        roster.on_conflict(cx, &entry.peer, claimant);
        false
    }

    /// An unknown name starts out dead at incarnation 0, so any alive message revives a forgotten one.
    fn insert_unknown(&mut self, cx: &mut Cx, peer: &Rc<Peer>) {
        let entry =
            Entry { peer: Rc::clone(peer), incarnation: Incarnation(0), state: State::Dead, changed: Time::ZERO };
        self.table.insert(peer.name, entry);
        let (last, place) = (self.order.len(), cx.rng().index(self.order.len()));
        self.order.push(peer.name);
        self.order.swap(place, last);
    }

    fn accept_alive(&mut self, cx: &mut Cx, roster: &mut Roster, peer: &Rc<Peer>, incarnation: Incarnation) {
        self.suspicions.remove(&peer.name);
        self.broadcast(Topic::Member(peer.name), Rumour::Alive(Rc::clone(peer), incarnation));
        let entry = self.table.get_mut(peer.name).expect("the name is known");
        let changed = if entry.state == State::Alive { entry.changed } else { cx.now() };
        let old = std::mem::replace(entry, Entry { peer: Rc::clone(peer), incarnation, state: State::Alive, changed });
        if old.state.is_gone() {
            roster.on_join(cx, peer);
        } else if old.peer.encoding != peer.encoding {
            roster.on_update(cx, peer);
        }
    }

    pub(super) fn on_suspect(&mut self, cx: &mut Cx, name: Name, incarnation: Incarnation, from: Name) {
        let Some(entry) = self.table.get_mut(name).filter(|entry| incarnation >= entry.incarnation) else { return };
        if let Some(suspicion) = self.suspicions.get_mut(&name) {
            if suspicion.confirmations() == suspicion.wanted_confirmations || suspicion.accusers.contains(&from) {
                return;
            }
            suspicion.accusers.push(from);
        } else if entry.state != State::Alive {
            return;
        } else if name == self.me.name {
            self.refute(incarnation);
            cx.reach(Branch::RefutesSuspicion);
            log!(cx, Warn, "{}Refuting a suspect message (from: {})", self.tag(), cx.text(from));
            return;
        } else {
            (entry.incarnation, entry.state, entry.changed) = (incarnation, State::Suspect, cx.now());
            self.suspicions.insert(name, self.new_suspicion(cx.tick(), from));
        }
        cx.set_timer(self.suspicions[&name].due() - cx.tick(), Timer::Suspicion(name).into());
        self.broadcast(Topic::Member(name), Rumour::Suspect { name, incarnation, from });
    }

    fn new_suspicion(&self, started: Tick, accuser: Name) -> Suspicion {
        let members = self.order.len();
        let scale_millis = if self.rules.scaled_suspicion {
            (libm::log10(members as f64).max(1.0) * 1000.0) as u64
        } else {
            u64::from(members.ilog10() + 1) * 1000
        };
        let mult = self.config.suspicion_mult.unwrap_or(if self.rules.short_suspicion { 4 } else { 5 });
        let wanted = mult.saturating_sub(2) as usize;
        Suspicion {
            started,
            shortest: self.config.probe_interval * u64::from(mult) * scale_millis / 1000,
            wanted_confirmations: if self.rules.lifeguard && members >= wanted + 2 { wanted } else { 0 },
            accusers: vec![accuser],
        }
    }

    pub(super) fn on_suspicion_timer(&mut self, cx: &mut Cx, roster: &mut Roster, name: Name) {
        let Some(suspicion) = self.suspicions.get(&name).filter(|suspicion| suspicion.due() <= cx.tick()) else {
            return;
        };
        let (entry, count) = (&self.table[name], suspicion.confirmations());
        let peer = &entry.peer;
        log!(cx, Info, "{}Marking {peer} as failed, suspect timeout reached ({count} peer confirmations)", self.tag());
        cx.reach(Branch::DeclaresDead);
        self.on_dead(cx, roster, name, entry.incarnation, self.me.name);
    }

    /// Returns the turn of the message that passes the news on, if it is news.
    pub(super) fn on_dead(
        &mut self,
        cx: &mut Cx,
        roster: &mut Roster,
        name: Name,
        incarnation: Incarnation,
        from: Name,
    ) -> Option<Turn> {
        let entry =
            self.table.get_mut(name).filter(|entry| incarnation >= entry.incarnation && !entry.state.is_gone())?;
        self.suspicions.remove(&name);
        if name == self.me.name && !self.has_left {
            self.refute(incarnation);
            cx.reach(Branch::RefutesDeath);
            log!(cx, Warn, "{}Refuting a dead message (from: {})", self.tag(), cx.text(from));
            return None;
        }
        let state = if name == from && self.rules.left_state { State::Left } else { State::Dead };
        (entry.incarnation, entry.state, entry.changed) = (incarnation, state, cx.now());
        roster.on_leave(cx, name);
        Some(self.broadcast(Topic::Member(name), Rumour::Dead { name, incarnation, from }))
    }

    fn refute(&mut self, accused: Incarnation) {
        let own = self.table.get_mut(self.me.name).expect("a member that refutes lists itself");
        own.incarnation = Incarnation(own.incarnation.max(accused).0 + 1);
        let alive = Rumour::Alive(Rc::clone(&self.me), own.incarnation);
        self.raise_awareness(1);
        self.broadcast(Topic::Refutation, alive);
    }

    pub(super) fn raise_awareness(&mut self, by: u32) {
        if self.rules.lifeguard {
            self.awareness = (self.awareness + by).min(MAX_AWARENESS);
        }
    }

    /// At the end of a round of probes: forgets the dead, and shuffles the rest.
    pub(super) fn reset_order(&mut self, cx: &mut Cx) {
        let (now, rules, table) = (cx.now(), &self.rules, &mut self.table);
        self.order.retain(|&name| {
            let entry = &table[name];
            let is_forgettable = entry.state == State::Dead || entry.state == State::Left && rules.forget_left;
            let is_forgotten = is_forgettable && (!rules.remember_the_dead || now - entry.changed > GOSSIP_TO_THE_DEAD);
            !(is_forgotten && table.remove(name).is_some())
        });
        cx.rng().shuffle(&mut self.order);
    }
}

#[cfg(test)]
mod tests {
    use churnsim_engine::Hosts;

    use super::*;

    #[test]
    fn confirmations_shorten_a_suspicion_as_on_the_real_binary() {
        let accuser = Hosts::default().intern("a");
        let timeouts = [1, 2, 3].map(|accusers| {
            let (started, shortest, accusers) = (Tick::ZERO, Duration::secs(4), vec![accuser; accusers]);
            Suspicion { started, shortest, wanted_confirmations: 2, accusers }.due() - Tick::ZERO
        });
        assert_eq!(timeouts, [24_000, 11_381, 4_000].map(Duration::millis));
    }
}
