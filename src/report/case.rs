//! One variant in a sweep, with all that the reports say of it. It needs no scenario file, so `merge` can rebuild it.

use std::ops::Range;

use churnsim_scenario::{Expect, Harms, Run, RunError, Scenario, Shortfall, Tally, Variant, Violation};
use serde::{Deserialize, Serialize};

use super::insight::Insight;

pub struct Case {
    pub scenario: ScenarioFacts,
    pub variant: VariantFacts,
    /// The seeds of the whole sweep. The tally of a shard, or of a sweep that stopped early, has fewer.
    pub seeds: Range<u64>,
    pub tally: Tally,
    pub insight: Insight,
}

#[derive(Clone)]
pub struct ScenarioFacts {
    pub path: String,
    pub name: String,
    pub description: Option<String>,
    pub source: Option<String>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone)]
pub struct VariantFacts {
    pub name: String,
    /// Its place in the file, where `base` is 0.
    pub position: usize,
    /// What is simulated.
    pub system: String,
    /// What the model of that rests on.
    pub evidence: Option<String>,
    pub ignored: Vec<String>,
    pub harms: Harms,
    pub assumes: Vec<String>,
    pub notes: Vec<String>,
    pub expect: Expect,
}

/// Differs between two sweeps if the scenario, or a file that it names, does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub String);

impl ScenarioFacts {
    pub fn of(scenario: &Scenario) -> Self {
        Self {
            path: scenario.path.clone(),
            name: scenario.name.clone(),
            description: scenario.description.clone(),
            source: scenario.source.clone(),
            fingerprint: Fingerprint::default(),
        }
    }
}

impl VariantFacts {
    pub fn of(scenario: &Scenario, variant: &Variant) -> Self {
        Self {
            name: variant.name.clone(),
            position: scenario.variants.iter().take_while(|other| other.name != variant.name).count(),
            system: variant.summary(),
            evidence: variant.evidence(),
            ignored: variant.ignored().to_vec(),
            harms: variant.harms().clone(),
            assumes: variant.assumes.clone(),
            notes: variant.notes().to_vec(),
            expect: variant.expect().clone(),
        }
    }

    /// What is simulated, and what that rests on.
    pub fn provenance(&self) -> String {
        self.evidence.as_ref().map_or_else(|| self.system.clone(), |evidence| format!("{}, {evidence}", self.system))
    }

    /// The violation that a report on this run leads with: the worst that goes against the expectation, or else the
    /// worst that it asks for, or else the worst.
    pub fn leading_violation<'a>(&self, run: &'a Run) -> Option<&'a Violation> {
        run.violations.iter().min_by_key(|violation| {
            let name = &violation.invariant;
            (!self.expect.wants_held(name), !self.expect.wants_violated(name), self.harms.rank(name))
        })
    }
}

impl Case {
    pub fn new(scenario: &Scenario, fingerprint: Fingerprint, variant: &Variant, seeds: Range<u64>) -> Self {
        Self {
            scenario: ScenarioFacts { fingerprint, ..ScenarioFacts::of(scenario) },
            variant: VariantFacts::of(scenario, variant),
            seeds,
            tally: Tally::default(),
            insight: Insight::default(),
        }
    }

    pub fn planned(&self) -> u64 {
        self.seeds.end - self.seeds.start
    }

    /// Whether every seed of the sweep has run.
    pub fn is_complete(&self) -> bool {
        self.tally.seeds == self.planned()
    }

    /// How the runs miss the expectation. A part of the seeds cannot show that an invariant breaks on the wrong share,
    /// or that it is never checked.
    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let mut shortfalls = self.tally.shortfalls(&self.variant.expect);
        shortfalls.retain(|shortfall| {
            self.is_complete() || !matches!(shortfall, Shortfall::WrongShare(..) | Shortfall::Unchecked(_))
        });
        shortfalls
    }

    /// Whether no run so far goes against the expectation.
    pub fn is_met(&self) -> bool {
        self.shortfalls().is_empty()
    }

    pub fn has_fault(&self) -> bool {
        matches!(self.tally.first_error, Some((_, RunError::Fault(_))))
    }
}
