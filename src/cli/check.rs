//! `churnsim check`.

use std::io::Write;
use std::path::PathBuf;

use churnsim_scenario::{Errors, Systems};

use super::{Outcome, Status, files, foresee, ignore_closed_pipe};
use crate::report::terminal;
use churnsim_search::Space;

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or directories of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
}

pub fn check(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let scenarios = files::load(systems, &args.paths, &[])?;
    let mut errors = Errors::default();
    for variant in scenarios.iter().flat_map(|scenario| &scenario.variants) {
        foresee::stuck_steps(variant, &mut errors);
        if variant.tree.get("explore").is_some() {
            errors.keep(Space::read(systems, &variant.tree, variant.repertoire()));
        }
    }
    errors.or(())?;
    ignore_closed_pipe(scenarios.iter().try_for_each(|scenario| terminal::checked(out, scenario)))?;
    Ok(Status::Met)
}
