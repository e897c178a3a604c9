//! `churnsim run`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use churnsim_scenario::{Error, Job, Scenario, Systems, Variant, parse_seeds, sweep};
use indicatif::{ProgressBar, ProgressStyle};

use super::setup::Setup;
use super::{Outcome, Status, files, fingerprint, ignore_closed_pipe};
use crate::report::html::Rerun;
use crate::report::{Case, Report, Shard, Sweep, github, terminal};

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
    /// Run only this part of the seeds, such as 2/8. `merge` joins the parts' reports
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Stop at the first run that goes against an expectation
    #[arg(long)]
    fail_fast: bool,
    /// Where the reports go
    #[arg(long, value_name = "DIR", default_value = "reports/latest")]
    out: PathBuf,
    /// Print summary.json, which has the counts of seeds
    #[arg(long)]
    json: bool,
}

pub fn run(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let settings = args.setup.settings()?;
    let scenarios = files::load(systems, &args.paths, &settings)?;
    let variants = choose(&scenarios, args)?;
    let cases = cases(&variants, args);
    let shard = args.shard.unwrap_or(Shard::ONLY);
    let planned = cases.iter().map(Case::planned).fold(0, u64::saturating_add);
    if planned < shard.count().into() {
        return Err(Error::new(format!("{} shards are more than the sweep's {planned} runs", shard.count())).into());
    }
    let jobs = variants.iter().zip(shard.seeds(&cases)).map(|(&(_, variant), seeds)| Job { variant, seeds });
    let jobs: Vec<Job> = jobs.collect();
    let mut report = Report::create(&args.out, Sweep::new(cases, shard, args.setup.replay(&settings)))?;
    let progress = progress_bar(jobs.iter().map(|job| job.seeds.end - job.seeds.start).fold(0, u64::saturating_add));

    // Prints the scenarios that have not been printed, and whose cases all come before `end`.
    let mut printed = 0;
    let mut print_before = |sweep: &Sweep, end: usize| {
        let same_file = |first: &Case, second: &Case| first.scenario.path == second.scenario.path;
        for cases in sweep.cases[printed..].chunk_by(same_file) {
            if args.json || printed + cases.len() > end {
                break;
            }
            printed += cases.len();
            ignore_closed_pipe(progress.suspend(|| terminal::scenario(out, sweep, cases).and_then(|()| out.flush())))?;
        }
        Outcome::Ok(())
    };
    let swept = sweep(&jobs, threads(args, &jobs), &args.setup.options(), |index, run| {
        progress.inc(1);
        let mut written = report.add(index, &run).map_err(Into::into);
        if written.is_ok() && run.seed + 1 == jobs[index].seeds.end {
            written = print_before(&report.sweep, index + 1);
        }
        let stops = written.is_err() || args.fail_fast && !report.sweep.cases[index].is_met();
        if stops { ControlFlow::Break(written) } else { ControlFlow::Continue(()) }
    });
    progress.finish_and_clear();
    swept.break_value().transpose()?;
    print_before(&report.sweep, jobs.len())?;
    let rerun = Rerun { variants, options: args.setup.options() };
    conclude(report, Some(&rerun), args.json, Some(progress.elapsed()), &args.out, out)
}

/// Writes the report files and the last words of a sweep, and gives its status.
pub fn conclude(
    report: Report,
    rerun: Option<&Rerun>,
    as_json: bool,
    took: Option<std::time::Duration>,
    directory: &Path,
    out: &mut impl Write,
) -> Outcome {
    let (sweep, summary) = report.commit(rerun)?;
    let printed = if as_json { summary.write(out) } else { terminal::totals(out, &sweep, took, directory) };
    ignore_closed_pipe(printed.and_then(|()| out.flush()))?;
    github::results(&sweep)?;
    Ok(sweep.cases.iter().map(status).max().unwrap_or(Status::Met))
}

/// The variants to run, in the order of the reports: by path, and then by name.
fn choose<'a>(scenarios: &'a [Scenario], args: &Args) -> Result<Vec<(&'a Scenario, &'a Variant)>, Error> {
    let names = || scenarios.iter().flat_map(|scenario| &scenario.variants).map(|variant| variant.name.as_str());
    if let Some(unknown) = args.variants.iter().find(|wanted| !names().any(|name| name == *wanted)) {
        let known: indexmap::IndexSet<&str> = names().collect();
        return Err(Error::new(format!("no scenario has a variant `{unknown}`")).suggesting(unknown, known));
    }
    let mut chosen = Vec::new();
    for scenario in scenarios {
        let is_wanted = |variant: &&Variant| args.variants.is_empty() || args.variants.contains(&variant.name);
        let mut variants: Vec<&Variant> = scenario.variants.iter().filter(is_wanted).collect();
        variants.sort_by_key(|variant| &variant.name);
        chosen.extend(variants.into_iter().map(|variant| (scenario, variant)));
    }
    Ok(chosen)
}

fn cases(variants: &[(&Scenario, &Variant)], args: &Args) -> Vec<Case> {
    let case = |(scenario, variant): &(&Scenario, &Variant)| {
        Case::new(scenario, fingerprint::of(variant), variant, args.seeds.as_ref().unwrap_or(&variant.seeds).clone())
    };
    variants.iter().map(case).collect()
}

fn status(case: &Case) -> Status {
    match case.is_met() {
        true => Status::Met,
        false if case.has_fault() => Status::Fault,
        false => Status::Unmet,
    }
}

fn threads(args: &Args, jobs: &[Job]) -> usize {
    let wanted = super::wanted_threads(args.jobs);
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
