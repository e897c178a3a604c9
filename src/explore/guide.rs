//! Steers the search towards what few runs have reached.

use std::collections::BTreeMap;

use churnsim_engine::{Coverage, Passage, Rng};

use super::recipe::Recipe;
use super::space::Space;

/// Of this many procedures, one is drawn afresh. The others vary an earlier one.
const FRESH_ONE_IN: u64 = 2;
/// The weight of a passage that one run has made.
const FULL_WEIGHT: u64 = 1 << 32;

#[derive(Default)]
struct Lead {
    runs: u64,
    /// The last of the shortest procedures that made the passage and passed. One that fails has been dealt with, and its
    /// variations would only fail likewise.
    recipe: Option<Recipe>,
}

#[derive(Default)]
pub struct Guide {
    leads: BTreeMap<Passage, Lead>,
}

impl Guide {
    pub fn note(&mut self, recipe: &Recipe, coverage: &Coverage, has_passed: bool) {
        for passage in coverage.passages() {
            let lead = self.leads.entry(passage).or_default();
            lead.runs += 1;
            if has_passed && lead.recipe.as_ref().is_none_or(|held| recipe.turns.len() <= held.turns.len()) {
                lead.recipe = Some(recipe.clone());
            }
        }
    }

    pub fn propose(&self, space: &Space, rng: &mut Rng) -> Recipe {
        match (rng.below(FRESH_ONE_IN), self.rare(rng), self.rare(rng)) {
            (1.., Some(parent), Some(donor)) => parent.varied(space, donor, rng),
            _ => Recipe::fresh(space, rng),
        }
    }

    /// The procedure of a passage that is drawn in inverse proportion to the runs that have made it.
    fn rare(&self, rng: &mut Rng) -> Option<&Recipe> {
        let weighted = || self.leads.values().filter_map(|lead| Some((FULL_WEIGHT / lead.runs, lead.recipe.as_ref()?)));
        let (ticket, mut passed) = (rng.below(weighted().map(|(weight, _)| weight).sum()), 0);
        weighted().find_map(|(weight, recipe)| {
            passed += weight;
            (ticket < passed).then_some(recipe)
        })
    }
}
