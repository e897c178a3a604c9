//! `churnsim real`.

mod record;
mod worker;

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use churnsim_real::{Binary, Runner};
use churnsim_scenario::{
    Error, Errors, Job, Options, Run, RunError, Scenario, Systems, Variant, in_order, one_line, sweep,
};

use self::worker::Assignment;
use super::setup::Changes;
use super::{Outcome, Status, files, ignore_closed_pipe, to_stderr};
use crate::report::comparison::{self, Comparison, Verdict};
use crate::report::{Case, Directory, Fingerprint, Rows, TABLE_FILES, Tables};

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or directories of them
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// The product's executable, of the scenario's version
    #[arg(long, value_name = "PATH")]
    binary: PathBuf,
    /// How many real runs of each scenario. Their steps draw from the seeds 0 to N-1
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    runs: u64,
    /// How many real runs go on at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// The variant. The file itself is `base`
    #[arg(long, value_name = "NAME", default_value = Variant::BASE)]
    variant: String,
    #[command(flatten)]
    changes: Changes,
    /// Run a scenario even if its waits and time-outs add up to more than 30 minutes
    #[arg(long)]
    long_waits: bool,
    /// Where the agents' logs and the reports go
    #[arg(long, value_name = "DIR", default_value = "reports/real")]
    out: PathBuf,
}

/// One scenario's variant, and what can run it for real.
struct Subject<'a> {
    scenario: &'a Scenario,
    variant: &'a Variant,
    runner: &'static dyn Runner,
}

pub fn real(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let settings = args.changes.settings()?;
    if let Some(assignment) = Assignment::of_this_process() {
        return assignment.carry_out(systems, &settings, &args.variant, out);
    }
    let scenarios = files::load(systems, &args.paths, &settings)?;
    let subjects: Vec<Subject> =
        scenarios.iter().map(|scenario| Subject::of(scenario, &args.variant)).collect::<Result<_, _>>()?;
    refuse(&subjects, |subject| subject.runner.objections(subject.variant, args.long_waits))?;
    let binaries = subjects.iter().map(|subject| subject.runner.examine(&args.binary));
    let Some(binary) = binaries.collect::<Result<Vec<Binary>, _>>()?.pop() else { return Ok(Status::Met) };
    refuse(&subjects, |subject| subject.runner.mismatches(subject.variant, &binary))?;

    let mut directory = Directory::open(&args.out, &TABLE_FILES)?;
    let mut tables = Tables::create(&directory)?;
    let folders = log_folders(&subjects, &args.out);
    // The simulation comes first, so that it does not take the processor from real agents.
    let simulated: Vec<Vec<Run>> = subjects.iter().map(|subject| simulate(subject.variant)).collect();
    let assign = |(subject, folder): (&Subject, &PathBuf)| {
        let assignment = |seed| Assignment {
            scenario: subject.scenario.path.clone().into(),
            seed,
            binary: binary.path.clone(),
            logs: folder.join(format!("run-{seed}")),
        };
        (0..args.runs).map(assignment).collect::<Vec<_>>()
    };
    let runs = run_all(&subjects.iter().zip(&folders).flat_map(assign).collect::<Vec<_>>(), args.jobs);

    let mut status = Status::Met;
    for (index, real) in runs.chunks(args.runs as usize).enumerate() {
        let Subject { scenario, variant, runner } = subjects[index];
        let case = Case::new(scenario, Fingerprint::default(), variant, 0..args.runs);
        real.iter().try_for_each(|run| tables.add(&Rows::of(&case, run)))?;
        let comparison = Comparison {
            scenario,
            variant,
            simulated: &simulated[index],
            real,
            unobserved: runner.unobserved(variant),
            has_aftermath: variant.has_aftermath(),
            logs: &folders[index],
        };
        ignore_closed_pipe(comparison::write(out, &comparison))?;
        status = status.max(match comparison.verdict() {
            _ if real.iter().any(|run| matches!(run.error, Some(RunError::Fault(_)))) => Status::Fault,
            Verdict::Met => Status::Met,
            Verdict::Unmet | Verdict::Unobserved(_) => Status::Unmet,
        });
    }
    tables.stage(&mut directory)?;
    directory.commit()?;
    Ok(status)
}

impl<'a> Subject<'a> {
    fn of(scenario: &'a Scenario, variant: &str) -> Result<Self, Error> {
        let variant = scenario.variant(variant)?;
        let runner = runners().into_iter().find(|runner| runner.accepts(variant));
        let runner = runner.ok_or_else(|| {
            Error::new(format!("{}: only Consul, Nomad and Vault can be run for real", scenario.path))
        })?;
        Ok(Self { scenario, variant, runner })
    }
}

fn runners() -> Vec<&'static dyn Runner> {
    vec![
        #[cfg(feature = "consul")]
        churnsim_consul::real_runner(),
        #[cfg(feature = "nomad")]
        churnsim_nomad::real_runner(),
        #[cfg(feature = "vault")]
        churnsim_vault::real_runner(),
    ]
}

fn refuse(subjects: &[Subject], objections: impl Fn(&Subject) -> Vec<Error>) -> Result<(), Errors> {
    let mut errors = Errors::default();
    for subject in subjects {
        objections(subject).into_iter().for_each(|error| errors.push(error.within(&subject.scenario.path)));
    }
    errors.or(())
}

/// A directory for each subject, named after its file.
fn log_folders(subjects: &[Subject], out: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for subject in subjects {
        let stem = Path::new(&subject.scenario.path).file_stem().unwrap_or_default().to_string_lossy();
        let names = std::iter::once(stem.to_string()).chain((2..).map(|number| format!("{stem}-{number}")));
        let free = names.map(|name| out.join("logs").join(name)).find(|folder| !folders.contains(folder));
        folders.extend(free);
    }
    folders
}

fn simulate(variant: &Variant) -> Vec<Run> {
    let mut runs = Vec::new();
    let threads = super::wanted_threads(None);
    let _ = sweep(&[Job { variant, seeds: variant.seeds.clone() }], threads, &Options::default(), |_, run| {
        runs.push(run);
        ControlFlow::<()>::Continue(())
    });
    runs
}

/// The runs, in the order of their assignments.
fn run_all(assignments: &[Assignment], jobs: NonZeroUsize) -> Vec<Run> {
    /// Agents that all start in the same instant starve each other, and then miss their timers.
    const STAGGER: std::time::Duration = std::time::Duration::from_millis(500);

    to_stderr(format!("Real runs take real time: {} to do, up to {jobs} at once.", assignments.len()));
    let make = |(index, assignment): (usize, &Assignment)| {
        std::thread::sleep(STAGGER * if index < jobs.get() { index as u32 } else { 0 });
        let run = assignment.delegate();
        to_stderr(one_line(&format!("{}: {} after {}", assignment.logs.display(), run.outcome(), run.simulated)));
        run
    };
    let mut runs = Vec::new();
    let _ = in_order(assignments.iter().enumerate(), jobs.get(), make, |run| {
        runs.push(run);
        ControlFlow::<()>::Continue(())
    });
    runs
}
