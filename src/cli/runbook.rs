//! `churnsim runbook`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use churnsim_scenario::{Systems, Variant};

use super::setup::Changes;
use super::{Outcome, Status, print, wanted_threads};
use crate::runbook::Runbook;

#[derive(clap::Args)]
pub struct Args {
    /// The scenario
    file: PathBuf,
    /// The variant. The file itself is `base`
    #[arg(long, value_name = "NAME", default_value = Variant::BASE)]
    variant: String,
    #[command(flatten)]
    changes: Changes,
    /// How many seeds run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn runbook(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let scenario = systems.load(&args.file, &args.changes.settings()?)?;
    let runbook = Runbook::of(systems, &scenario, scenario.variant(&args.variant)?, wanted_threads(args.jobs))?;
    print(runbook.text.as_bytes(), out)?;
    Ok(if runbook.is_safe { Status::Met } else { Status::Unmet })
}
