//! The search for procedures that fail, and the shrinking of one that does. Nothing here knows a product.

mod draft;
mod edits;
mod generate;
mod search;
mod secrets;
mod shrink;
mod space;
mod symptom;
mod tree;
mod yaml;

use churnsim_scenario::{Errors, Options, Systems, Variant};

pub use self::draft::Draft;
pub use self::search::{Finding, News, Search};
pub use self::secrets::without_secrets;
pub use self::shrink::{Effort, Specimen};
pub use self::space::Space;
pub use self::symptom::Symptom;
pub use self::yaml::{Paths, scenario_text};

/// What it takes to run a draft.
pub struct Bench<'a> {
    pub systems: &'a Systems,
    pub options: Options,
    pub threads: usize,
}

impl Bench<'_> {
    fn plan(&self, draft: &Draft) -> Result<Variant, Errors> {
        self.systems.variant(Variant::BASE, &draft.tree())
    }
}
