//! How many runs have reached each of the model's notable branches, and how they ended.

use std::collections::BTreeMap;

use churnsim_engine::{BranchId, Coverage};

/// A branch is suspect if runs that reach it pass this many times more rarely than runs do on the whole.
const SUSPECT_FACTOR: u64 = 2;

#[derive(Clone, Copy, Default)]
struct Count {
    runs: u64,
    passes: u64,
}

impl Count {
    /// The share that passes, in parts per million. Half a pass is added, so that few runs prove little.
    fn passing(self) -> u64 {
        (2 * self.passes + 1) * 1_000_000 / (2 * self.runs + 2)
    }
}

#[derive(Default)]
pub struct BranchStats {
    all: Count,
    branches: BTreeMap<BranchId, Count>,
}

impl BranchStats {
    pub fn note(&mut self, reached: &Coverage, has_passed: bool) {
        let add =
            |count: &mut Count| (count.runs, count.passes) = (count.runs + 1, count.passes + u64::from(has_passed));
        add(&mut self.all);
        reached.iter().for_each(|&branch| add(self.branches.entry(branch).or_default()));
    }

    pub fn has_reached(&self, branch: BranchId) -> bool {
        self.branches.contains_key(&branch)
    }

    /// The one of these branches after which runs pass least, if it is suspect.
    pub fn suspect(&self, reached: &Coverage) -> Option<BranchId> {
        let shares = reached.iter().filter_map(|branch| Some((self.branches.get(branch)?.passing(), *branch)));
        shares.min().filter(|(passing, _)| passing * SUSPECT_FACTOR <= self.all.passing()).map(|(_, branch)| branch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_suspect_is_the_branch_that_passing_runs_avoid() {
        let [common, harmful, rare] = ["common", "harmful", "rare"].map(BranchId);
        let mut stats = BranchStats::default();
        (0..20).for_each(|_| stats.note(&[common].into(), true));
        (0..10).for_each(|_| stats.note(&[common, harmful].into(), false));
        [false, true].into_iter().for_each(|has_passed| stats.note(&[common, rare].into(), has_passed));
        assert_eq!(stats.suspect(&[common, harmful, rare].into()), Some(harmful));
        assert_eq!(stats.suspect(&[common, rare].into()), None);
        assert!(stats.has_reached(rare) && !stats.has_reached(BranchId("unreached")));
    }
}
