//! The user's file with a proposal in it.

use std::path::Path;
use std::sync::Arc;

use churnsim_scenario::{Expect, Node, Scenario, Source, Systems, Variant, quoted};

use super::splice::Splicer;
use crate::tree::{map_scalars, scalar};
use crate::yaml::{Paths, moved_path};

/// A scenario's text, which has been read.
pub struct Sheet {
    source: Arc<Source>,
    scenario: Scenario,
}

impl Sheet {
    pub fn read(systems: &Systems, source: Arc<Source>) -> Result<Self, churnsim_scenario::Errors> {
        Ok(Self { scenario: systems.parse(&source, &[])?, source })
    }

    pub fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    /// With those steps for the variant, which then expects no violation. `None` if that would break the file, as where
    /// another variant uses an anchor in a step that must be written anew.
    pub fn with_steps(&self, systems: &Systems, variant: &Variant, steps: &Node) -> Option<Self> {
        let root = self.source.document().ok()?;
        let host = if variant.name == Variant::BASE { &root } else { root.get("variants")?.get(&variant.name)? };
        let expects_harm = matches!(variant.expect(), Expect::Named { violates, .. } if !violates.is_empty());
        [Splicer::patch_entry, Splicer::set].into_iter().find_map(|write| {
            let mut splicer = Splicer::new(&self.source);
            write(&mut splicer, host, &scalar("steps"), steps)?;
            if expects_harm {
                splicer.set(host, &scalar("expect"), &scalar("pass"))?;
            }
            let sheet = Self::read(systems, Source::new(self.source.path(), splicer.finish()?)).ok()?;
            let written = sheet.scenario.variant(&variant.name).ok()?.tree.get("steps")?;
            (written.digest() == steps.digest()).then_some(sheet)
        })
    }

    /// The text, with each value that `change` knows another text for replaced.
    fn rewritten(&self, change: impl Fn(&Node) -> Option<String>) -> Option<String> {
        let mut splicer = Splicer::new(&self.source);
        let root = self.source.document().ok()?;
        map_scalars(&root, &mut |value| {
            change(value).into_iter().for_each(|text| _ = splicer.overwrite(value, text));
            Some(value.clone())
        });
        splicer.finish()
    }

    /// The text for a screen.
    pub fn without_secrets(&self) -> String {
        self.rewritten(|value| (value.is_secret() && !value.is_path()).then(|| "REDACTED".to_owned()))
            .unwrap_or_default()
    }

    /// The text for a file in that folder, which exists.
    pub fn text_for(&self, folder: &Path) -> Option<String> {
        self.rewritten(|value| {
            let moved = moved_path(
                Some(value).filter(|it| it.is_path() && Path::new(it.key()).is_relative())?,
                Paths::From(folder),
            )
            .ok()?;
            (Path::new(&moved) != Path::new(value.key().trim_start_matches("./"))).then(|| quoted(&moved))
        })
    }
}
