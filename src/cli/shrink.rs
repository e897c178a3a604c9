//! `churnsim shrink`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use churnsim_scenario::{Error, Options, Run, RunError, Systems, Variant, Violation};

use super::files::{refuse_to_overwrite, write_new};
use super::setup::Setup;
use super::{Outcome, Status, ignore_closed_pipe, wanted_threads};
use churnsim_search::{Bench, Draft, Effort, Paths, Specimen, Symptom, scenario_text, without_secrets};

#[derive(clap::Args)]
pub struct Args {
    /// The scenario
    file: PathBuf,
    /// A seed on which it violates an invariant
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..u64::MAX))]
    seed: u64,
    /// The variant. The file itself is `base`
    #[arg(long, value_name = "NAME", default_value = Variant::BASE)]
    variant: String,
    /// The violation to keep [default: the worst that `expect` names, or else the worst]
    #[arg(long, value_name = "NAME")]
    invariant: Option<String>,
    #[command(flatten)]
    setup: Setup,
    /// How many seeds run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Write a new file, with paths relative to it, and print nothing
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn shrink(systems: &Systems, args: &Args, out: &mut impl Write) -> Outcome {
    let scenario = systems.load(&args.file, &args.setup.settings()?)?;
    let variant = scenario.variant(&args.variant)?;
    args.out.iter().try_for_each(|path| refuse_to_overwrite(path))?;
    let bench = bench(systems, &args.setup, args.jobs);
    let draft = Draft::new(&without_secrets(&bench, variant, args.seed)?);
    let run = systems.variant(Variant::BASE, &draft.tree())?.run(args.seed, &bench.options);
    if let Some(fault @ RunError::Fault(_)) = &run.error {
        super::to_stderr(Error::new(fault.to_string()).render(true));
        return Ok(Status::Fault);
    }
    let symptom = Symptom::of(choose_violation(&run, variant, args.invariant.as_deref())?);
    let small = Specimen { draft, run, symptom }.shrunk(&bench, Effort::Thorough);
    let text = |paths: Paths| scenario_text(&small.draft, &small.run, &small.reason(), paths);
    match &args.out {
        None => ignore_closed_pipe(out.write_all(text(Paths::Absolute)?.as_bytes()))?,
        Some(path) => write_new(path, |folder| text(Paths::From(folder)))?,
    }
    Ok(Status::Met)
}

pub fn bench<'a>(systems: &'a Systems, setup: &Setup, jobs: Option<NonZeroUsize>) -> Bench<'a> {
    Bench { systems, options: Options { coverage: true, ..setup.options() }, threads: wanted_threads(jobs).min(256) }
}

fn choose_violation<'a>(run: &'a Run, variant: &Variant, wanted: Option<&str>) -> Result<&'a Violation, Error> {
    let seed = run.seed;
    if let Some(error) = &run.error {
        return Err(Error::new(format!("seed {seed} cannot be finished: {error}")));
    }
    let rank = |it: &&Violation| (!variant.expect().wants_violated(&it.invariant), variant.harms().rank(&it.invariant));
    let Some(worst) = run.violations.iter().min_by_key(rank) else {
        return Err(Error::new(format!("seed {seed} violates no invariant, so there is nothing to shrink"))
            .help("`churnsim run` names a seed that does"));
    };
    let names = run.violations.iter().map(|violation| violation.invariant.as_str());
    match wanted {
        Some(name) => run
            .violation(name)
            .ok_or_else(|| Error::new(format!("seed {seed} does not violate `{name}`")).suggesting(name, names)),
        None => Ok(worst),
    }
}
