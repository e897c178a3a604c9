//! Counts over the runs of one variant, and whether they meet its expectation.

use std::ops::RangeInclusive;

use churnsim_engine::{Duration, Share};
use indexmap::IndexMap;

use crate::{Expect, ImpactTally, Outcome, Run, RunError, Stuck, Violation};

/// The runs of one variant, summed up.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// How many seeds were run.
    pub seeds: u64,
    /// How many passed.
    pub passed: u64,
    /// How many got stuck.
    pub stuck: u64,
    /// How many ended in an error.
    pub errors: u64,
    /// The invariants that broke, in the order first seen.
    pub violations: IndexMap<String, ViolationTally>,
    /// The first seed that got stuck, and where.
    pub first_stuck: Option<(u64, Stuck)>,
    /// The first seed that ended in an error, and why. A fault in churnsim takes the place of a limit.
    pub first_error: Option<(u64, RunError)>,
    /// On how many seeds each invariant was never checked.
    pub unchecked: IndexMap<String, u64>,
    /// What the runs cost.
    pub impact: ImpactTally,
    /// The simulated time of all runs, in seconds.
    pub simulated_secs: f64,
    /// For each measure: how often it was taken, and its least, total and greatest value.
    pub measures: IndexMap<String, (u64, Duration, f64, Duration)>,
}

/// The violations of one invariant.
#[derive(Clone, Debug)]
pub struct ViolationTally {
    /// On how many seeds it broke.
    pub seeds: u64,
    /// On how many of those it healed.
    pub healed: u64,
    /// The first such seed.
    pub first_seed: u64,
    /// Its violation on that seed.
    pub first: Violation,
}

/// One way in which runs miss an expectation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// This invariant should have held on every seed.
    Violated(String),
    /// This invariant should have been violated, on that share of the seeds or else on at least one.
    WrongShare(String, Option<RangeInclusive<Share>>),
    /// This invariant should have held, and was checked on no seed.
    Unchecked(String),
    /// Runs got stuck.
    Stuck,
    /// Runs ended in an error.
    Error,
}

impl Tally {
    /// Counts one more run.
    pub fn add(&mut self, run: &Run) {
        self.seeds += 1;
        self.simulated_secs += run.simulated.as_secs_f64();
        match run.outcome() {
            Outcome::Pass => self.passed += 1,
            Outcome::Violated => {}
            Outcome::Stuck => {
                self.stuck += 1;
                self.first_stuck = self.first_stuck.take().or_else(|| Some((run.seed, run.stuck.clone()?)));
            }
            Outcome::Error => {
                self.errors += 1;
                let is_worse = matches!(
                    (&self.first_error, &run.error),
                    (Some((_, RunError::Limit(_))), Some(RunError::Fault(_)))
                );
                if self.first_error.is_none() || is_worse {
                    self.first_error = run.error.clone().map(|error| (run.seed, error));
                }
            }
        }
        run.impact.iter().for_each(|impact| self.impact.add(run.seed, impact));
        for name in &run.unchecked {
            match self.unchecked.get_mut(name) {
                Some(seeds) => *seeds += 1,
                None => drop(self.unchecked.insert(name.clone(), 1)),
            }
        }
        for violation in &run.violations {
            let first = || ViolationTally { seeds: 0, healed: 0, first_seed: run.seed, first: violation.clone() };
            let tally = self.violations.entry(violation.invariant.clone()).or_insert_with(first);
            tally.seeds += 1;
            tally.healed += u64::from(violation.healed.is_some());
        }
        for measure in &run.measures {
            let took = measure.took;
            let (count, least, total, most) =
                self.measures.entry(measure.label.clone()).or_insert((0, took, 0.0, took));
            (*count, *least, *total, *most) =
                (*count + 1, took.min(*least), *total + took.as_secs_f64(), took.max(*most));
        }
    }

    /// On how many seeds an invariant broke.
    pub fn violated(&self, invariant: &str) -> u64 {
        self.violations.get(invariant).map_or(0, |tally| tally.seeds)
    }

    /// On how many seeds an invariant was checked.
    pub fn checked(&self, invariant: &str) -> u64 {
        self.seeds - self.unchecked.get(invariant).unwrap_or(&0)
    }

    /// The ways in which the runs miss the expectation. If there are none, it is met.
    pub fn shortfalls(&self, expect: &Expect) -> Vec<Shortfall> {
        let mut shortfalls = Vec::new();
        let allows_stuck = match expect {
            Expect::Pass => {
                shortfalls.extend(self.violations.keys().cloned().map(Shortfall::Violated));
                false
            }
            Expect::Named { violates, share, holds, allows_stuck } => {
                let is_met = |name: &str| match share {
                    Some(share) => share.contains(&Share::of(self.violated(name), self.seeds)),
                    None => self.violated(name) > 0,
                };
                let missed = violates.iter().filter(|name| !is_met(name));
                shortfalls.extend(missed.map(|name| Shortfall::WrongShare(name.clone(), share.clone())));
                shortfalls
                    .extend(holds.iter().filter(|name| self.violated(name) > 0).cloned().map(Shortfall::Violated));
                // A share that takes in 0% is met by an invariant that holds, so it is a claim of that kind too.
                let claimed = holds.iter().chain(violates.iter().filter(|name| is_met(name)));
                shortfalls.extend(claimed.filter(|name| self.checked(name) == 0).cloned().map(Shortfall::Unchecked));
                *allows_stuck
            }
        };
        shortfalls.extend((self.stuck > 0 && !allows_stuck).then_some(Shortfall::Stuck));
        shortfalls.extend((self.errors > 0).then_some(Shortfall::Error));
        shortfalls
    }
}
