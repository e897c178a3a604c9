//! Runs changed procedures, and remembers the seeds on which they fail.

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use churnsim_scenario::{Expect, Job, Node, Options, Run, Severity, Stuck, Tally, Variant, Waypoint, sweep};

use super::Progress;
use crate::Bench;
use crate::tree::{entry, scalar};

/// How many seeds confirm a proposal. No search has used them, and no other confirmation.
const FRESH_SEEDS: u64 = 1_000;
/// These take the place of seeds that do not boot.
const SPARE_SEEDS: u64 = 20;
const FIRST_FRESH_SEED: u64 = 1_000_000;
/// On how many seeds a procedure is tried before that, beside the hard ones. Rare failures take more.
const SAMPLE: Range<u64> = 32..300;
const FIRST_HARD_SEEDS: usize = 3;
/// The events that a run may take at least, before it counts as one that never comes to rest.
const LEAST_EVENTS: u64 = 400_000;

/// How far a procedure is from passing. Less is closer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    /// The weight of what went wrong on the first hard seed that failed.
    harm: u64,
    seeds_left: usize,
    /// In whole seconds, which sorts those that pass.
    outage: u64,
}

impl Distance {
    pub fn passes(self) -> bool {
        self.harm == 0
    }
}

pub struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub progress: Progress<'a>,
    variant: &'a Variant,
    /// The invariants that `expect` leaves open, and that the procedure breaks as it is.
    tolerated: BTreeSet<String>,
    /// Those on which some procedure has failed.
    hard_seeds: Vec<u64>,
    sample: u64,
    next_fresh: u64,
}

/// A run that has not booted says nothing of the steps.
fn has_booted(run: &Run) -> bool {
    run.stuck.as_ref().is_none_or(|stuck| stuck.step != Stuck::BOOT)
}

fn only(seed: u64) -> Range<u64> {
    seed..seed.saturating_add(1)
}

impl<'a> Trial<'a> {
    pub fn new(bench: &'a Bench<'a>, variant: &'a Variant, progress: Progress<'a>) -> Self {
        let tolerated = BTreeSet::new();
        Self {
            bench,
            progress,
            variant,
            tolerated,
            hard_seeds: Vec::new(),
            sample: SAMPLE.start,
            next_fresh: FIRST_FRESH_SEED,
        }
    }

    pub fn is_late(&self) -> bool {
        (self.progress)().is_break()
    }

    fn own_seeds(&self) -> Range<u64> {
        let Range { start, end } = self.variant.seeds;
        start..end.min(start.saturating_add(FRESH_SEEDS))
    }

    fn fresh_seeds(&mut self) -> Range<u64> {
        let first = self.next_fresh;
        self.next_fresh += 2 * FRESH_SEEDS;
        first..first + FRESH_SEEDS + SPARE_SEEDS
    }

    /// Runs the procedure as it is. Gives on how many seeds it passed, or else the first seed that fails, and why.
    pub fn find_failure(&mut self) -> Result<u64, (u64, String)> {
        let variant = self.variant;
        let is_open = |name: &str| {
            matches!(variant.expect(), Expect::Named { violates, .. } if violates.is_empty())
                && !variant.expect().wants_held(name)
        };
        let mut failures = Vec::new();
        let mut runs = 0;
        for seeds in [self.own_seeds(), self.fresh_seeds()] {
            _ = sweep(&[Job { variant, seeds }], self.bench.threads, &self.bench.options, |_, run| {
                if !has_booted(&run) && (runs > 0 || run.seed + 1 < variant.seeds.end) {
                    return (self.progress)();
                }
                runs += 1;
                self.tolerated
                    .extend(run.violations.iter().map(|it| it.invariant.clone()).filter(|name| is_open(name)));
                failures.extend((self.harm(variant, &run) > 0).then(|| (run.seed, self.why(variant, &run))));
                if failures.len() < FIRST_HARD_SEEDS { (self.progress)() } else { ControlFlow::Break(()) }
            });
            if !failures.is_empty() {
                self.hard_seeds = failures.iter().map(|(seed, _)| *seed).collect();
                self.sample = (4 * runs / failures.len() as u64).clamp(SAMPLE.start, SAMPLE.end);
                return Err(failures.swap_remove(0));
            }
        }
        Ok(runs)
    }

    pub fn waypoints(&self, seed: u64) -> Vec<Waypoint> {
        self.variant.run(seed, &Options { waypoints: true, ..self.options(self.variant) }).waypoints
    }

    fn options(&self, plan: &Variant) -> Options {
        self.bench.thrifty_options(plan, LEAST_EVENTS)
    }

    /// The scenario with that laid over it, and with its aftermath. `None` if that is not valid.
    fn plan(&self, overlay: &Node, dropped: &[&str]) -> Option<Variant> {
        let mut tree = self.variant.tree.clone();
        ["expect"].iter().chain(dropped).for_each(|key| drop(tree.remove(key)));
        tree.merge(overlay);
        tree.merge(&entry("aftermath", scalar(true)));
        self.bench.systems.variant(Variant::BASE, &tree).ok()
    }

    fn harm(&self, plan: &Variant, run: &Run) -> u64 {
        let weight = |name: &String| match plan.harms().0.get(name).map(|harm| harm.severity) {
            Some(Severity::LostData) => 16,
            Some(Severity::Outage) => 3,
            _ => 1,
        };
        let broken = run.violations.iter().map(|it| &it.invariant).filter(|name| !self.tolerated.contains(*name));
        broken.map(weight).sum::<u64>() + 24 * u64::from(run.stuck.is_some()) + 8 * u64::from(run.error.is_some())
    }

    fn why(&self, plan: &Variant, run: &Run) -> String {
        let broken = run.violations.iter().filter(|it| !self.tolerated.contains(&it.invariant));
        match (broken.min_by_key(|it| plan.harms().rank(&it.invariant)), &run.stuck, &run.error) {
            (Some(worst), ..) => format!("{}: {}", plan.harms().title(&worst.invariant, ""), worst.detail),
            (_, Some(stuck), _) => format!("it gets stuck in {}: {}", stuck.step, stuck.reason),
            (.., error) => error.iter().map(ToString::to_string).collect(),
        }
    }

    /// How it fares on the hard seeds, on this thread alone, and why it fails if it does.
    pub fn screen(&self, overlay: &Node) -> Option<(Distance, String)> {
        let plan = self.plan(overlay, &[])?;
        let mut outage = 0;
        for (index, &seed) in self.hard_seeds.iter().enumerate() {
            let run = plan.run(seed, &self.options(&plan));
            outage = outage.max(run.impact.map_or(0, |impact| impact.outage.as_micros() / 1_000_000));
            let harm = self.harm(&plan, &run);
            if harm > 0 {
                return Some((
                    Distance { harm, seeds_left: self.hard_seeds.len() - index, outage: 0 },
                    self.why(&plan, &run),
                ));
            }
        }
        Some((Distance { outage, ..Distance::default() }, String::new()))
    }

    /// The runs of the last range, if it passes on all of them in time. A seed on which it fails becomes a hard one.
    fn sweep(&mut self, plan: &Variant, ranges: Vec<Range<u64>>, options: &Options) -> Option<Tally> {
        let jobs = Vec::from_iter(ranges.into_iter().map(|seeds| Job { variant: plan, seeds }));
        let mut tally = Tally::default();
        let end = sweep(&jobs, self.bench.threads, options, |job, run| {
            if has_booted(&run) && self.harm(plan, &run) > 0 {
                return ControlFlow::Break(Some(run.seed));
            }
            if has_booted(&run) && job + 1 == jobs.len() && tally.seeds < FRESH_SEEDS {
                tally.add(&run);
            }
            (self.progress)().map_break(|()| None)
        });
        let ControlFlow::Break(seed) = end else { return Some(tally).filter(|tally| tally.seeds > 0) };
        if let Some(seed) = seed.filter(|seed| !self.hard_seeds.contains(seed)) {
            self.hard_seeds.push(seed);
        }
        None
    }

    /// Whether it passes on the hard seeds, and on a sample of others.
    pub fn sample(&mut self, overlay: &Node) -> bool {
        let Some(plan) = self.plan(overlay, &[]) else { return false };
        let ranges = self.hard_seeds.iter().copied().map(only).chain(std::iter::once(0..self.sample)).collect();
        self.sweep(&plan, ranges, &self.options(&plan)).is_some()
    }

    /// Its runs on fresh seeds, if it passes on those and on the scenario's own.
    pub fn confirm(&mut self, overlay: &Node) -> Option<Tally> {
        let plan = self.plan(overlay, &[])?;
        let ranges = vec![self.own_seeds(), self.fresh_seeds()];
        self.sweep(&plan, ranges, &self.bench.options.clone()).filter(|tally| tally.seeds == FRESH_SEEDS)
    }

    /// Whether it would lose data with all the system's invariants on.
    pub fn loses_data(&self, overlay: &Node) -> bool {
        let Some(plan) = self.plan(overlay, &["invariants"]) else { return false };
        let is_loss = |name: &String| plan.harms().0.get(name).is_some_and(|harm| harm.severity == Severity::LostData);
        (0..SAMPLE.start)
            .any(|seed| plan.run(seed, &self.options(&plan)).violations.iter().any(|it| is_loss(&it.invariant)))
    }
}
