//! The distinct failures so far, and which of them a failing run repeats.

use churnsim_engine::BranchId;
use churnsim_scenario::Run;

use super::branch_stats::BranchStats;
use super::{Draft, Specimen, Symptom};

/// The most sets of verbs that are told apart for one symptom. Each costs a shrink.
const VERB_SETS_PER_SYMPTOM: usize = 3;

/// One distinct failure.
pub struct Finding {
    pub specimen: Specimen,
    /// The number of the first run that showed it, from 1.
    pub first_run: u64,
    /// How many runs showed it.
    pub runs: u64,
}

#[derive(Default)]
pub struct FindingSet {
    pub all: Vec<Finding>,
    pub branches: BranchStats,
}

impl FindingSet {
    /// Returns its index.
    pub fn add(&mut self, specimen: Specimen, first_run: u64) -> usize {
        self.all.push(Finding { specimen, first_run, runs: 0 });
        self.all.len() - 1
    }

    /// The branch that is taken for the finding's cause, by the runs so far.
    pub fn cause(&self, finding: &Finding) -> Option<BranchId> {
        self.branches.suspect(&finding.specimen.run.coverage)
    }

    pub fn has_symptom(&self, symptom: &Symptom) -> bool {
        self.all.iter().any(|finding| symptom.find_in(&finding.specimen.run).is_some())
    }

    /// The finding that breaks the same invariant, and whose cause the run reaches. Failing that, the one that has the
    /// symptom, and whose verbs the draft has too.
    pub fn explanation(&self, draft: &Draft, run: &Run, symptom: &Symptom) -> Option<usize> {
        let verbs = draft.verbs();
        let numbered = || self.all.iter().enumerate();
        let by_cause = numbered().find(|(_, finding)| {
            finding.specimen.symptom.invariant == symptom.invariant
                && self.cause(finding).is_some_and(|cause| run.coverage.contains(&cause))
        });
        let alike: Vec<_> =
            numbered().filter(|(_, finding)| symptom.find_in(&finding.specimen.run).is_some()).collect();
        let by_verbs = || alike.iter().find(|(_, finding)| finding.specimen.draft.verbs().is_subset(&verbs)).copied();
        let last_resort = || alike.first().filter(|_| alike.len() >= VERB_SETS_PER_SYMPTOM).copied();
        by_cause.or_else(by_verbs).or_else(last_resort).map(|(index, _)| index)
    }
}
