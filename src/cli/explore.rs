//! `churnsim explore`.

use std::fs::File;
use std::io::{self, Write};
use std::num::{NonZeroU64, NonZeroUsize};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use churnsim_scenario::{Run, RunError, Systems, Variant};
use indicatif::{ProgressBar, ProgressStyle};

use super::setup::Setup;
use super::shrink::bench;
use super::{Outcome, Status, cannot_write, ignore_closed_pipe};
use crate::report::findings;
use churnsim_search::{Draft, News, Paths, Search, Space, scenario_text, without_secrets};

const DEFAULT_RUNS: u64 = 1_000;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario. Each procedure begins with its steps, if it has any
    file: PathBuf,
    /// How many procedures to run [default: 1000, or no limit with --budget]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroU64>,
    /// Begin no more runs after this much real time, such as 60s
    #[arg(long, value_name = "T", value_parser = super::real_time)]
    budget: Option<std::time::Duration>,
    /// The seed of the search
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Stop at the first finding that violates this invariant, and shrink no other
    #[arg(long, value_name = "INVARIANT")]
    find: Option<String>,
    /// The variant. The file itself is `base`
    #[arg(long, value_name = "NAME", default_value = Variant::BASE)]
    variant: String,
    #[command(flatten)]
    setup: Setup,
    /// How many procedures run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Where the findings go, each as a new file
    #[arg(long, value_name = "DIR", default_value = "reports/found")]
    out: PathBuf,
}

pub fn explore(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let scenario = systems.load(&args.file, &args.setup.settings()?)?;
    let variant = scenario.variant(&args.variant)?;
    let bench = bench(systems, &args.setup, args.jobs);
    let tree = without_secrets(&bench, variant, 0)?;
    let space = Space::read(systems, &tree, variant.repertoire())?;
    let mut search = Search::new(&bench, &space, Draft::new(&tree), args.seed)?;
    args.find.iter().try_for_each(|invariant| search.look_only_for(invariant))?;
    std::fs::create_dir_all(&args.out).map_err(|error| cannot_write(&args.out, &error))?;
    ignore_closed_pipe(findings::heading(out, &scenario, variant, &space.unused_verbs).and_then(|()| out.flush()))?;

    let runs = args.runs.map_or(if args.budget.is_some() { u64::MAX } else { DEFAULT_RUNS }, NonZeroU64::get);
    let style = ProgressStyle::with_template("{spinner} {elapsed}, {human_pos} runs, {msg} found");
    let progress = ProgressBar::no_length().with_style(style.expect("the template is valid")).with_message("0");
    let mut files = Vec::new();
    let mut status = Status::Met;
    let mut tell = |news: News| -> Outcome<()> {
        let written = match news {
            News::Finding(finding) => {
                let small = &finding.specimen;
                let path = save(&args.out, &small.symptom.invariant, &small.draft, &small.run, &small.reason())?;
                status = status.max(Status::Unmet);
                files.push(path.clone());
                progress.suspend(|| findings::finding(out, finding, &path).and_then(|()| out.flush()))
            }
            News::Error(draft, run, error) => {
                let path = save(&args.out, "error", draft, run, &error.to_string())?;
                status = status.max(if matches!(error, RunError::Fault(_)) { Status::Fault } else { Status::Unmet });
                progress.suspend(|| findings::error(out, error, &path).and_then(|()| out.flush()))
            }
        };
        ignore_closed_pipe(written)
    };
    let is_late = || args.budget.is_some_and(|budget| progress.elapsed() >= budget);
    let after_each = || {
        progress.inc(1);
        if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    loop {
        search.record(search.batch(runs - search.counts.runs, after_each), &mut tell)?;
        progress.set_message(search.findings.all.len().to_string());
        if search.counts.runs == runs || search.has_what_it_wants() || is_late() {
            break;
        }
    }
    progress.finish_and_clear();
    if let Some(errors) = search.first_invalid.clone().filter(|_| search.counts.invalid == search.counts.runs) {
        return Err(errors.into());
    }
    ignore_closed_pipe(findings::totals(out, &search, &files, variant.branches()))?;
    Ok(status)
}

/// Writes a scenario under the first name that is free, unless a file before that holds the same already.
fn save(folder: &Path, stem: &str, draft: &Draft, run: &Run, description: &str) -> Outcome<PathBuf> {
    let text = scenario_text(draft, run, description, Paths::From(folder))?;
    // The user's own invariants may have any name.
    let stem: String =
        stem.chars().take(100).map(|letter| if letter.is_alphanumeric() { letter } else { '-' }).collect();
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("{stem}-{number}.yaml"));
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(cannot_write(&path, &error).into());
            }
            Err(_) if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) => {}
            _ => return Ok(path),
        }
    }
}
