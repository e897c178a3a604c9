//! The search for procedures that fail, and the shrinking and the mending of one that does. Nothing here knows a product.

#![allow(missing_docs, reason = "only churnsim's own commands use this crate")]

mod branch_stats;
mod draft;
mod edits;
mod findings;
mod fix;
mod generate;
mod recipe;
mod search;
mod secrets;
mod shrink;
mod space;
mod symptom;
mod tree;
mod yaml;

use churnsim_scenario::{Errors, Options, Systems, Variant};

pub use self::draft::Draft;
pub use self::findings::Finding;
pub use self::fix::{Mending, Progress, Proposal, Sheet, Tried, mend};
pub use self::search::{News, Search};
pub use self::secrets::without_secrets;
pub use self::shrink::{Effort, Specimen};
pub use self::space::Space;
pub use self::symptom::Symptom;
pub use self::tree::{step_at, verb};
pub use self::yaml::{Paths, scenario_text};

/// What it takes to run a draft.
pub struct Bench<'a> {
    pub systems: &'a Systems,
    pub options: Options,
    pub threads: usize,
}

/// What a run may cost for each host. One that comes to rest needs a small part of this.
const EVENTS_PER_HOST: u64 = 30_000;

impl Bench<'_> {
    /// Options that cut short a run which never comes to rest, and so would simulate its days in full.
    fn thrifty_options(&self, plan: &Variant, least_events: u64) -> Options {
        let events = (EVENTS_PER_HOST * plan.handles().len() as u64).max(least_events);
        Options { max_events: self.options.max_events.or(Some(events)), ..self.options.clone() }
    }

    fn plan(&self, draft: &Draft) -> Result<Variant, Errors> {
        self.systems.variant(Variant::BASE, &draft.tree())
    }
}
