//! Steers the search towards what few runs have reached.

use std::collections::BTreeMap;

use churnsim_engine::{Coverage, Passage, Rng};

use super::recipe::Recipe;
use super::space::Space;

/// Of this many procedures, one is drawn afresh. The others vary an earlier one.
const FRESH_ONE_IN: u64 = 3;
/// The weight of a passage that one run has made.
const FULL_WEIGHT: u64 = 1 << 32;

#[derive(Default)]
struct Lead {
    /// The runs that have made the passage, or were drawn for its sake.
    runs: u64,
    /// The last of the shortest procedures that made the passage and passed. One that fails has been dealt with, and its
    /// variations would only fail likewise.
    recipe: Option<Recipe>,
}

#[derive(Default)]
pub struct Guide {
    leads: BTreeMap<Passage, Lead>,
}

/// A procedure to try, and the passage for whose sake it was drawn.
pub struct Proposal {
    pub recipe: Recipe,
    lead: Option<Passage>,
}

impl Guide {
    pub fn note(&mut self, Proposal { recipe, lead }: &Proposal, coverage: &Coverage, has_passed: bool) {
        // A passage that was mere luck stays rare, and must not draw the search for ever.
        if let Some(followed) = lead.and_then(|passage| self.leads.get_mut(&passage)) {
            followed.runs += 1;
        }
        for passage in coverage.passages() {
            let lead = self.leads.entry(passage).or_default();
            lead.runs += 1;
            if has_passed && lead.recipe.as_ref().is_none_or(|held| recipe.turns.len() <= held.turns.len()) {
                lead.recipe = Some(recipe.clone());
            }
        }
    }

    pub fn propose(&self, space: &Space, rng: &mut Rng) -> Proposal {
        match (rng.below(FRESH_ONE_IN), self.rare(rng), self.rare(rng)) {
            (1.., Some((passage, parent)), Some((_, donor))) => {
                Proposal { recipe: parent.varied(space, donor, rng), lead: Some(passage) }
            }
            _ => Proposal { recipe: Recipe::fresh(space, rng), lead: None },
        }
    }

    /// A passage and its procedure, drawn in inverse proportion to its runs.
    fn rare(&self, rng: &mut Rng) -> Option<(Passage, &Recipe)> {
        let leads = self.leads.iter();
        rng.pick_weighted(
            leads.filter_map(|(&passage, lead)| Some((FULL_WEIGHT / lead.runs, (passage, lead.recipe.as_ref()?)))),
        )
    }
}
