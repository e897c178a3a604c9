//! `churnsim run`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;

use churnsim_scenario::{Error, Job, RunError, Scenario, Systems, Tally, Variant, parse_seeds, sweep};
use indicatif::{ProgressBar, ProgressStyle};

use super::setup::Setup;
use super::{Failure, Outcome, Status, files, ignore_closed_pipe};
use crate::report::{Case, Insight, Tables, html, json, terminal};

/// A run's memory grows with the square of its hosts, since each lists all others.
const BYTES_PER_PAIR_OF_HOSTS: u64 = 150;

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or directories of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// A count from seed 0, or A..B with B left out [default: the scenario's]
    #[arg(long, value_name = "N|A..B", value_parser = |text: &str| parse_seeds(text).map_err(|error| error.message().to_owned()))]
    seeds: Option<Range<u64>>,
    /// Run only the variants of this name. The file itself is `base`
    #[arg(long = "variant", value_name = "NAME")]
    variants: Vec<String>,
    #[command(flatten)]
    setup: Setup,
    /// How many seeds run at once [default: one for each core, or as many as fit in memory]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Where the reports go
    #[arg(long, value_name = "DIR", default_value = "reports/latest")]
    out: PathBuf,
    /// Print counts of seeds as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let scenarios = files::load(systems, &args.paths, &args.setup.settings()?)?;
    let mut cases = choose(&scenarios, args)?;
    let jobs: Vec<Job> = cases.iter().map(|case| Job { variant: case.variant, seeds: case.seeds.clone() }).collect();
    let mut tables = Tables::create(&args.out)?;
    let progress = progress_bar(jobs.iter().map(|job| job.seeds.end - job.seeds.start).fold(0, u64::saturating_add));
    let replay = |case: &Case, seed| args.setup.replay_command(&case.scenario.path, &case.variant.name, seed);

    let mut printed = 0;
    let swept = sweep(&jobs, threads(args, &jobs), &args.setup.options(), |index, run| {
        progress.inc(1);
        cases[index].tally.add(&run);
        cases[index].insight.add(&run);
        let mut written = tables.add(&cases[index], &run).map_err(Failure::from);
        let is_last_of_file =
            cases.get(index + 1).is_none_or(|next| !std::ptr::eq(next.scenario, cases[index].scenario));
        if written.is_ok() && !args.json && is_last_of_file && run.seed + 1 == cases[index].seeds.end {
            let of_file = &cases[std::mem::replace(&mut printed, index + 1)..=index];
            written = ignore_closed_pipe(
                progress.suspend(|| terminal::scenario(out, of_file, &replay).and_then(|()| out.flush())),
            );
        }
        written.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    progress.finish_and_clear();
    if let ControlFlow::Break(failure) = swept {
        return Err(failure);
    }
    tables.commit()?;
    let index = args.out.join("index.html");
    let written = std::fs::write(&index, html::index(&cases, &replay, Some(&args.setup.options())));
    written.map_err(|error| Error::new(format!("cannot write {}: {error}", index.display())))?;
    let summary = if args.json {
        json::results(out, &cases)
    } else {
        terminal::totals(out, &cases, progress.elapsed(), &args.out)
    };
    ignore_closed_pipe(summary)?;
    Ok(cases.iter().map(status).max().unwrap_or(Status::Met))
}

/// The variants to run, in the order of the reports: by path, and then by name.
fn choose<'a>(scenarios: &'a [Scenario], args: &Args) -> Result<Vec<Case<'a>>, Error> {
    let names = || scenarios.iter().flat_map(|scenario| &scenario.variants).map(|variant| variant.name.as_str());
    if let Some(unknown) = args.variants.iter().find(|wanted| !names().any(|name| name == *wanted)) {
        let known: indexmap::IndexSet<&str> = names().collect();
        return Err(Error::new(format!("no scenario has a variant `{unknown}`")).suggesting(unknown, known));
    }
    let mut cases = Vec::new();
    for scenario in scenarios {
        let is_wanted = |variant: &&Variant| args.variants.is_empty() || args.variants.contains(&variant.name);
        let mut variants: Vec<&Variant> = scenario.variants.iter().filter(is_wanted).collect();
        variants.sort_by_key(|variant| &variant.name);
        cases.extend(variants.into_iter().map(|variant| {
            let seeds = args.seeds.as_ref().unwrap_or(&variant.seeds).clone();
            Case { scenario, variant, seeds, tally: Tally::default(), insight: Insight::default() }
        }));
    }
    Ok(cases)
}

fn status(case: &Case) -> Status {
    match case.tally.first_error {
        Some((_, RunError::Fault(_))) => Status::Fault,
        _ if case.is_met() => Status::Met,
        _ => Status::Unmet,
    }
}

fn threads(args: &Args, jobs: &[Job]) -> usize {
    let wanted = args.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let hosts = jobs.iter().map(|job| job.variant.handles().len() as u64).max().unwrap_or(0);
    let fitting = available_memory().map_or(u64::MAX, |bytes| bytes / (1 + hosts * hosts * BYTES_PER_PAIR_OF_HOSTS));
    (wanted as u64).min(fitting).clamp(1, 1024) as usize
}

/// Known only on Linux.
fn available_memory() -> Option<u64> {
    let info = std::fs::read_to_string("/proc/meminfo").ok()?;
    let kibibytes = info.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?.trim().strip_suffix(" kB")?;
    kibibytes.parse::<u64>().ok().map(|kibibytes| kibibytes * 1024)
}

/// It draws only if standard error is a terminal.
fn progress_bar(runs: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} seeds, {eta} left");
    ProgressBar::new(runs).with_style(style.expect("the template is valid"))
}
