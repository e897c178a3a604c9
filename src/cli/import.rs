//! `churnsim import`.

use std::io::Write;
use std::path::PathBuf;

use churnsim_scenario::{Source, Systems};

use super::{Outcome, print};

#[derive(clap::Args)]
pub struct Args {
    /// Saved output of `members`, `list-peers`, `autopilot state` or `vault status`, as text or JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The servers' release, if the files do not show it
    #[arg(long, value_name = "VERSION")]
    version: Option<String>,
}

pub fn import(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let sources = args.files.iter().map(|file| Source::read(file)).collect::<Result<Vec<_>, _>>()?;
    print(crate::import::scenario(systems, &sources, args.version.as_deref())?.as_bytes(), out)
}
