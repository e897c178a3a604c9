//! How alive, suspect and dead messages change the table.
//!
//! Follows `aliveNode`, `suspectNode` and `deadNode` in memberlist v0.2.2 `state.go`, and `suspicion.go`.

use std::rc::Rc;

use churnsim_engine::{Duration, Name, Tick, Time, log};

use super::{Branch, Broadcast, Cx, Delegate, Entry, Incarnation, Memberlist, Node, State, Timer, Topic, Turn};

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
        let shortest = self.shortest.as_secs_f64();
        let longest = (self.shortest * SUSPICION_MAX_MULT).as_secs_f64();
        let progress = libm::log(self.confirmations() as f64 + 1.0) / libm::log(self.wanted_confirmations as f64 + 1.0);
        let timeout = Duration::millis((1000.0 * (longest - progress * (longest - shortest))) as u64);
        self.started + timeout.max(self.shortest)
    }
}

impl<D: Delegate> Entry<D> {
    fn change(&mut self, state: State, incarnation: Incarnation, now: Time) {
        assert!(incarnation >= self.incarnation, "an accusation of an earlier incarnation is ignored");
        self.state = state;
        self.incarnation = incarnation;
        self.changed = now;
    }
}

impl<D: Delegate> Memberlist<D> {
    pub(super) fn announce_self(&mut self, cx: &mut Cx<D>, delegate: &mut D) {
        let me = Rc::clone(&self.me);
        self.insert_unknown(cx, &me);
        self.accept_alive(cx, delegate, &me, Incarnation(1));
    }

    /// Gossips our own death. Returns that message's turn, if there is anyone to tell.
    pub fn leave(&mut self, cx: &mut Cx<D>, delegate: &mut D) -> Option<Turn> {
        self.has_left = true;
        let name = self.me.name;
        let incarnation = self.own_entry()?.incarnation;
        let turn = self.on_dead(cx, delegate, name, incarnation, name);
        turn.filter(|_| self.entries().any(|entry| !entry.state.is_gone()))
    }

    pub(super) fn on_alive(
        &mut self,
        cx: &mut Cx<D>,
        delegate: &mut D,
        node: &Rc<Node<D::Meta>>,
        incarnation: Incarnation,
    ) {
        let known = self.table.get(node.name);
        // Most of what arrives is old news about a process that is known already.
        if known.is_some_and(|entry| Rc::ptr_eq(&entry.node, node) && incarnation <= entry.incarnation) {
            return;
        }
        let is_me = node.name == self.me.name;
        if is_me && self.has_left {
            return;
        }
        if self.rules.veto_single_alive
            && let Err(veto) = delegate.veto(std::iter::once(node))
        {
            cx.reach(Branch::VetoesMember);
            log!(cx, Warn, "{}ignoring alive message for '{node}': {veto}", self.config.log_prefix);
            return;
        }
        if known.is_none() {
            self.insert_unknown(cx, node);
        }
        let entry = &self.table[node.name];
        if entry.node.ip != node.ip {
            if self.may_move(cx, delegate, entry, node) {
                self.accept_alive(cx, delegate, node, incarnation);
            }
        } else if !is_me {
            if incarnation > entry.incarnation {
                self.accept_alive(cx, delegate, node, incarnation);
            }
        } else if incarnation > entry.incarnation
            || incarnation == entry.incarnation && node.encoding != self.me.encoding
        {
            self.refute(incarnation);
            cx.reach(Branch::RefutesEarlierSelf);
            log!(
                cx,
                Warn,
                "{}Refuting an alive message for '{node}' ({})",
                self.config.log_prefix,
                node.ip.port(self.config.port)
            );
        }
    }

    /// Whether a known name may take the address of `claimant`, whatever its incarnation.
    fn may_move(&self, cx: &mut Cx<D>, delegate: &mut D, entry: &Entry<D>, claimant: &Node<D::Meta>) -> bool {
        let [mine, theirs] = [entry.node.ip, claimant.ip].map(|ip| ip.port(self.config.port));
        let is_reclaimable = self.config.dead_node_reclaim.is_some_and(|age| cx.now() - entry.changed > age);
        if entry.state == State::Left || entry.state == State::Dead && is_reclaimable {
            cx.reach(Branch::AcceptsAddress);
            log!(
                cx,
                Info,
                "{}Updating address for left or failed node {claimant} from {mine} to {theirs}",
                self.config.log_prefix
            );
            return true;
        }
        cx.reach(Branch::RefusesAddress);
        let state = entry.state as u8;
        log!(
            cx,
            Error,
            "{}Conflicting address for {claimant}. Mine: {mine} Theirs: {theirs} Old state: {state}",
            self.config.log_prefix
        );
        delegate.on_conflict(cx, &entry.node, claimant);
        false
    }

    /// An unknown name starts out dead at incarnation 0, so any alive message revives a forgotten one.
    fn insert_unknown(&mut self, cx: &mut Cx<D>, node: &Rc<Node<D::Meta>>) {
        let entry =
            Entry { node: Rc::clone(node), incarnation: Incarnation(0), state: State::Dead, changed: Time::ZERO };
        self.table.insert(node.name, entry);
        let last = self.order.len();
        let place = cx.rng().index(last);
        self.order.push(node.name);
        self.order.swap(place, last);
    }

    fn accept_alive(&mut self, cx: &mut Cx<D>, delegate: &mut D, node: &Rc<Node<D::Meta>>, incarnation: Incarnation) {
        self.suspicions.remove(&node.name);
        self.broadcast(Topic::Member(node.name), Broadcast::Alive(Rc::clone(node), incarnation));
        let entry = self.table.get_mut(node.name).expect("the name is known");
        let changed = if entry.state == State::Alive { entry.changed } else { cx.now() };
        let old = std::mem::replace(entry, Entry { node: Rc::clone(node), incarnation, state: State::Alive, changed });
        assert!(incarnation > old.incarnation || node.ip != old.node.ip, "an alive message must be news");
        if old.state.is_gone() {
            delegate.on_join(cx, node);
        } else if old.node.encoding != node.encoding {
            delegate.on_update(cx, node);
        }
    }

    pub(super) fn on_suspect(&mut self, cx: &mut Cx<D>, name: Name, incarnation: Incarnation, from: Name) {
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
            log!(cx, Warn, "{}Refuting a suspect message (from: {})", self.config.log_prefix, cx.text(from));
            return;
        } else {
            entry.change(State::Suspect, incarnation, cx.now());
            self.suspicions.insert(name, self.new_suspicion(cx.tick(), from));
        }
        cx.set_timer(self.suspicions[&name].due() - cx.tick(), Timer::Suspicion(name).into());
        self.broadcast(Topic::Member(name), Broadcast::Suspect { name, incarnation, from });
    }

    fn new_suspicion(&self, started: Tick, accuser: Name) -> Suspicion {
        let members = self.order.len();
        let scale_millis = if self.rules.scaled_suspicion {
            (libm::log10(members as f64).max(1.0) * 1000.0) as u64
        } else {
            u64::from(members.ilog10() + 1) * 1000
        };
        let mult = self.config.suspicion_mult;
        let wanted = mult.saturating_sub(2) as usize;
        Suspicion {
            started,
            shortest: self.config.probe_interval * u64::from(mult) * scale_millis / 1000,
            wanted_confirmations: if self.rules.lifeguard && members >= wanted + 2 { wanted } else { 0 },
            accusers: vec![accuser],
        }
    }

    pub(super) fn on_suspicion_timer(&mut self, cx: &mut Cx<D>, delegate: &mut D, name: Name) {
        let Some(suspicion) = self.suspicions.get(&name).filter(|suspicion| suspicion.due() <= cx.tick()) else {
            return;
        };
        let entry = &self.table[name];
        assert_eq!(entry.state, State::Suspect, "only a suspect member has a suspicion");
        let count = suspicion.confirmations();
        let node = &entry.node;
        log!(
            cx,
            Info,
            "{}Marking {node} as failed, suspect timeout reached ({count} peer confirmations)",
            self.config.log_prefix
        );
        cx.reach(Branch::DeclaresDead);
        self.on_dead(cx, delegate, name, entry.incarnation, self.me.name);
    }

    /// Returns the turn of the message that passes the news on, if it is news.
    pub(super) fn on_dead(
        &mut self,
        cx: &mut Cx<D>,
        delegate: &mut D,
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
            log!(cx, Warn, "{}Refuting a dead message (from: {})", self.config.log_prefix, cx.text(from));
            return None;
        }
        let state = if name == from && self.rules.left_state { State::Left } else { State::Dead };
        entry.change(state, incarnation, cx.now());
        delegate.on_leave(cx, name);
        Some(self.broadcast(Topic::Member(name), Broadcast::Dead { name, incarnation, from }))
    }

    fn refute(&mut self, accused: Incarnation) {
        let own = self.table.get_mut(self.me.name).expect("a member that refutes lists itself");
        assert_ne!(own.state, State::Suspect, "a member never suspects itself");
        own.incarnation = Incarnation(own.incarnation.max(accused).0 + 1);
        let alive = Broadcast::Alive(Rc::clone(&self.me), own.incarnation);
        self.raise_awareness(1);
        self.broadcast(Topic::Refutation, alive);
    }

    pub(super) fn raise_awareness(&mut self, by: u32) {
        if self.rules.lifeguard {
            self.awareness = (self.awareness + by).min(MAX_AWARENESS);
        }
    }

    /// At the end of a round of probes: forgets the dead, and shuffles the rest.
    pub(super) fn reset_order(&mut self, cx: &mut Cx<D>) {
        let Self { rules, table, config, .. } = self;
        let now = cx.now();
        self.order.retain(|&name| {
            let entry = &table[name];
            let is_forgettable = entry.state == State::Dead || entry.state == State::Left && rules.forget_left;
            let is_forgotten =
                is_forgettable && (!rules.remember_the_dead || now - entry.changed > config.gossip_to_the_dead);
            !(is_forgotten && table.remove(name).is_some())
        });
        assert_eq!(self.order.len(), self.table.len(), "each member is probed once in a round");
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
            let started = Tick::ZERO;
            let shortest = Duration::secs(4);
            let accusers = vec![accuser; accusers];
            Suspicion { started, shortest, wanted_confirmations: 2, accusers }.due() - Tick::ZERO
        });
        assert_eq!(timeouts, [24_000, 11_381, 4_000].map(Duration::millis));
    }
}
