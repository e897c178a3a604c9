//! Everything that churnsim writes: for terminals, for programs, and into the report directory.

pub mod against;
pub mod comparison;
pub mod html;
mod insight;
pub mod json;
pub mod reference;
pub mod state;
pub mod story;
mod style;
mod tables;
pub mod terminal;

use std::ops::Range;

use churnsim_scenario::{Scenario, Tally, Variant};
pub use insight::Insight;
pub use tables::Tables;

/// One variant in a sweep.
pub struct Case<'a> {
    pub scenario: &'a Scenario,
    pub variant: &'a Variant,
    pub seeds: Range<u64>,
    pub tally: Tally,
    pub insight: Insight,
}

impl Case<'_> {
    pub fn is_met(&self) -> bool {
        self.tally.shortfalls(self.variant.expect()).is_empty()
    }
}
