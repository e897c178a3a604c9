//! One variant in a sweep, with all that the reports say of it. It needs no scenario file, so `merge` can rebuild it.

use std::ops::Range;

use churnsim_scenario::{Expect, RunError, Scenario, Shortfall, Tally, Variant};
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
    pub summary: String,
    pub assumes: Vec<String>,
    pub notes: Vec<String>,
    pub expect: Expect,
}

/// Differs between two sweeps if the scenario, or a file that it names, does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(pub String);

impl Case {
    pub fn new(scenario: &Scenario, fingerprint: Fingerprint, variant: &Variant, seeds: Range<u64>) -> Self {
        Self {
            scenario: ScenarioFacts {
                path: scenario.path.clone(),
                name: scenario.name.clone(),
                description: scenario.description.clone(),
                source: scenario.source.clone(),
                fingerprint,
            },
            variant: VariantFacts {
                name: variant.name.clone(),
                position: scenario.variants.iter().take_while(|other| other.name != variant.name).count(),
                summary: variant.summary(),
                assumes: variant.assumes.clone(),
                notes: variant.notes().to_vec(),
                expect: variant.expect().clone(),
            },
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

    /// How the runs miss the expectation. A part of the seeds cannot show that an invariant breaks on the wrong share.
    pub fn shortfalls(&self) -> Vec<Shortfall> {
        let mut shortfalls = self.tally.shortfalls(&self.variant.expect);
        shortfalls.retain(|shortfall| self.is_complete() || !matches!(shortfall, Shortfall::WrongShare(..)));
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
