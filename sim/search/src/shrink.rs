//! Makes a failing scenario as small as it will go.

use std::ops::ControlFlow;

use churnsim_scenario::{Job, Options, Run, Size, Variant, sweep};

use super::edits::Edits;
use super::{Bench, Draft, Symptom};

/// The seeds on which the share of failures is estimated.
const SAMPLE: u64 = 8;

/// A scenario, and a run of it that shows the symptom.
#[derive(Clone)]
pub struct Specimen {
    pub draft: Draft,
    pub run: Run,
    pub symptom: Symptom,
}

/// How many seeds each edit is tried on.
#[derive(Clone, Copy)]
pub enum Effort {
    /// For one finding among many.
    Quick = 1,
    Thorough = 4,
}

impl Specimen {
    /// The invariant, and why it broke.
    pub fn reason(&self) -> String {
        let detail = self.symptom.find_in(&self.run).map_or("", |violation| &violation.detail);
        format!("{}: {detail}", self.symptom.invariant)
    }

    /// Applies edits until none keeps the symptom. The result is the same on any number of threads.
    pub fn shrunk(mut self, bench: &Bench, effort: Effort) -> Self {
        let Ok(plan) = bench.plan(&self.draft) else { return self };
        let (sizes, seeds): (Vec<Size>, _) = (plan.repertoire().sizes, self.seeds_to_try(bench, &plan) * effort as u64);
        let families = [Edits::Parts, Edits::Steps, Edits::NestedSteps, Edits::Hosts(&sizes), Edits::Values];
        let mut unchanged = 0;
        for edits in families.iter().cycle() {
            self.drop_unreached_steps(bench);
            // A whole move may have served only to set the scene, as by changing the leader, which a seed can do too.
            let seeds = if matches!(edits, Edits::Parts) { seeds.max(SAMPLE) } else { seeds };
            unchanged = if self.apply(bench, *edits, seeds) { 0 } else { unchanged + 1 };
            if unchanged == families.len() {
                break;
            }
        }
        self
    }

    /// The steps after the one at which the run is stuck can go, even if they are only a part of a move.
    fn drop_unreached_steps(&mut self, bench: &Bench) {
        let mut draft = self.draft.clone();
        while self.run.stuck.is_some() && draft.steps.pop().is_some() {
            let run = bench.plan(&draft).map(|plan| plan.run(self.run.seed, &self.options(bench, &plan)));
            match run {
                Ok(run) if run.stuck == self.run.stuck && self.is_repeated_by(&run) => {
                    (self.draft, self.run) = (draft.clone(), run);
                }
                _ => break,
            }
        }
    }

    /// An edit shifts the random draws, so the rarer the failure, the more seeds it takes to see it again.
    fn seeds_to_try(&self, bench: &Bench, plan: &Variant) -> u64 {
        let mut hits = 0;
        let options = self.options(bench, plan);
        let _ = sweep::<()>(&[Job { variant: plan, seeds: 0..SAMPLE }], bench.threads, &options, |_, run| {
            hits += u64::from(self.is_repeated_by(&run));
            ControlFlow::Continue(())
        });
        2 * SAMPLE / (hits + 1)
    }

    /// One pass over a family of edits. Says whether any was kept.
    fn apply(&mut self, bench: &Bench, edits: Edits, seeds: u64) -> bool {
        let mut tried = 0;
        let mut has_changed = false;
        loop {
            let kept = edits.of(&self.draft).enumerate().skip(tried).find_map(|(at, draft)| {
                let run = self.repeat_on(bench, &draft, seeds)?;
                Some((at, draft, run))
            });
            let Some(kept) = kept else { return has_changed };
            (tried, self.draft, self.run) = kept;
            has_changed = true;
        }
    }

    /// The first run of the draft that fails in the same way: on the seed in hand, or else on one below `seeds`.
    fn repeat_on(&self, bench: &Bench, draft: &Draft, seeds: u64) -> Option<Run> {
        let variant = &bench.plan(draft).ok()?;
        let jobs = [self.run.seed..self.run.seed + 1, 0..seeds].map(|seeds| Job { variant, seeds });
        let check =
            |_, run| if self.is_repeated_by(&run) { ControlFlow::Break(run) } else { ControlFlow::Continue(()) };
        sweep(&jobs, bench.threads, &self.options(bench, variant), check).break_value()
    }

    fn options(&self, bench: &Bench, plan: &Variant) -> Options {
        bench.thrifty_options(plan, 2 * self.run.events)
    }

    fn is_repeated_by(&self, run: &Run) -> bool {
        let Some(violation) = self.symptom.find_in(run).filter(|_| run.error.is_none()) else { return false };
        // A run that is stuck has dropped its remaining steps, such as a `start`, and what breaks then is no news.
        let broke_first = |run: &Run, at| run.stuck.as_ref().is_none_or(|stuck| at <= stuck.at);
        match (&self.run.stuck, self.symptom.find_in(&self.run)) {
            (Some(_), Some(own)) => broke_first(run, violation.at) || !broke_first(&self.run, own.at),
            _ => run.stuck.is_none(),
        }
    }
}
