//! What a run keeps for a reader: its log, its causes and its states. None of it changes an event.

use churnsim_engine::{Duration, Fact, HostId, Key, Time};

use super::film::Frame;
use super::stage::Stage;
use crate::plan::{Action, Step};
use crate::{Draw, Driver, Entry, Moment, Picks, Sort, State, Stuck, System, Violation};

impl<S: System, D: Driver<S>> Stage<'_, S, D> {
    pub fn trace(&self, entry: impl FnOnce() -> Entry) {
        if self.is_traced {
            self.trace_at(self.elapsed(self.now()), entry(), Vec::new(), Vec::new());
        }
    }

    pub fn trace_step(&self, step: &Step<S>, picks: Option<&Picks>) {
        picks.into_iter().for_each(|picks| self.keep_draws(step, picks));
        if !self.is_traced {
            return;
        }
        let picked = picks.iter().flat_map(|picks| picks.explain(&step.slots, self.driver.borrow().hosts()));
        let title = match picked.collect::<Vec<_>>().join(", ") {
            picked if picked.is_empty() => step.title.clone(),
            picked => format!("{}  ({picked})", step.title),
        };
        // A step builds on what earlier ones did to the same hosts, or to the network.
        let read: Option<Vec<Key>> = match &step.action {
            Action::Partition(_) | Action::Drop(..) | Action::Delay(..) | Action::Heal => Some(vec![Key::network()]),
            Action::Wait(_) | Action::Until(_) | Action::Assert(_) => None,
            action if action.has_steps() => None,
            _ => Some(picks.iter().flat_map(|picks| picks.subjects()).map(|&host| Key::steps_on(host)).collect()),
        };
        let written = read.iter().flat_map(|read| read.iter().cloned().chain([Key::last_step()])).collect();
        let entry = Entry::Step { number: step.number.clone(), title };
        self.trace_at(self.elapsed(self.now()), entry, written, read.unwrap_or_default());
    }

    fn keep_draws(&self, step: &Step<S>, picks: &Picks) {
        let draws = &mut self.run.borrow_mut().draws;
        for (range, value) in picks.drawn(&step.slots) {
            match draws.iter_mut().find(|draw| draw.step == step.number && draw.range == range) {
                Some(draw) => {
                    draw.least = draw.least.min(value);
                    draw.most = draw.most.max(value);
                    draw.turns.extend((draw.turns.len() < Draw::TURNS).then_some(value));
                }
                None => {
                    draws.push(Draw { step: step.number.clone(), range, least: value, most: value, turns: vec![value] })
                }
            }
        }
    }

    pub fn trace_violation(&self, violation: &Violation, cause_keys: Vec<Key>) {
        if self.is_traced {
            self.trace_at(violation.at, Entry::Broke(violation.clone()), Vec::new(), cause_keys);
        }
    }

    pub fn trace_outage(&self, text: String, cause_keys: Vec<Key>) {
        self.trace_at(self.elapsed(self.now()), Entry::Impact(text), Vec::new(), cause_keys);
    }

    pub fn trace_stuck(&self, stuck: &Stuck) {
        if self.is_traced {
            self.trace_at(stuck.at, Entry::Stuck(stuck.clone()), Vec::new(), Self::default_cause_keys(None));
        }
        self.shoot_at(stuck.at, Frame::Exact);
    }

    /// For a violation that does not say what it read.
    pub fn default_cause_keys(hosts: impl IntoIterator<Item = HostId>) -> Vec<Key> {
        hosts.into_iter().map(Key::steps_on).chain([Key::network(), Key::last_step()]).collect()
    }

    fn trace_at(&self, at: Duration, entry: Entry, mut written: Vec<Key>, read: Vec<Key>) {
        if self.origin.get().is_none() {
            return;
        }
        self.trace_log();
        let run = &mut *self.run.borrow_mut();
        let (sort, text, node) = match &entry {
            Entry::Step { number, title } => (Sort::Step, format!("step {number}: {title}"), None),
            Entry::Remark(text) => {
                written.push(Key::last_step());
                (Sort::Step, text.clone(), None)
            }
            Entry::Wait(text) => (Sort::Step, text.clone(), None),
            Entry::Broke(violation) => {
                run.history.violations.entry(violation.invariant.clone()).or_insert(run.history.happenings.len());
                (Sort::Broke, format!("{} breaks: {}", violation.invariant, violation.detail), violation.node.clone())
            }
            Entry::Stuck(stuck) => {
                run.history.stuck = Some(run.history.happenings.len());
                (Sort::Stuck, format!("stuck in {}: {}", stuck.step, stuck.reason), None)
            }
            Entry::Impact(text) => (Sort::Impact, text.clone(), None),
            Entry::Healed(invariant) => (Sort::Healed, format!("{invariant} holds again"), None),
            Entry::Log { node, text, .. } => (Sort::Detail, text.clone(), Some(node.clone())),
        };
        let fact = Fact::notable(text).writes(written).reads(read).locate(self.driver.borrow().hosts(), None);
        run.history.add(at, node, sort, fact);
        run.trace.push(Moment { at, entry });
    }

    pub fn trace_log(&self) {
        let driver = &mut *self.driver.borrow_mut();
        let run = &mut *self.run.borrow_mut();
        for line in driver.take_log() {
            let entry =
                Entry::Log { node: driver.hosts().handle(line.host).to_owned(), level: line.level, text: line.text };
            run.trace.push(Moment { at: self.elapsed(line.at), entry });
        }
        for (at, host, fact) in driver.take_facts() {
            let sort = if fact.is_notable { Sort::Notable } else { Sort::Detail };
            run.history.add(self.elapsed(at), Some(driver.hosts().handle(host).to_owned()), sort, fact);
        }
    }

    pub fn keep_state(&self) {
        if let Some(asked) = self.state_at.take() {
            self.run.borrow_mut().state =
                Some(State::of(&*self.plan.system, &*self.driver.borrow(), asked.min(self.elapsed(self.now()))));
        }
    }

    /// Returns when the film wants to look again.
    pub fn shoot(&self, frame: Frame) -> Time {
        self.shoot_at(self.elapsed(self.now()), frame)
    }

    /// The same, with the present state standing for that instant, which is now or has just passed.
    pub fn shoot_at(&self, at: Duration, frame: Frame) -> Time {
        if !self.is_filmed || self.origin.get().is_none() {
            return Time::NEVER;
        }
        self.run.borrow_mut().film.shoot(&*self.driver.borrow(), at, frame)
    }
}
