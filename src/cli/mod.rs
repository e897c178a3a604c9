//! The command line: arguments in, an exit status out.

mod check;
mod diagnose;
mod explore;
mod files;
mod fingerprint;
mod fix;
mod foresee;
mod import;
mod list;
mod merge;
mod new;
mod real;
mod replay;
mod run;
mod runbook;
mod setup;
mod shrink;

use std::io::{self, Write};
use std::process::ExitCode;

use churnsim_scenario::{Error, Errors, Systems};
use clap::{CommandFactory, Parser, Subcommand};

use crate::report::{github, schema};

/// Runs operational procedures on simulated distributed systems, over many seeds, and checks invariants.
#[derive(Parser)]
#[command(name = "churnsim", version, after_help = STATUS_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const STATUS_HELP: &str = "Exit status: 0 all expectations met, 1 not so, 2 bad input, 3 a fault in churnsim.";

#[derive(Subcommand)]
enum Command {
    /// Sweep every variant of every scenario over its seeds
    Run(run::Args),
    /// Run one seed again, and show what happened
    Replay(replay::Args),
    /// Generate procedures, and write each distinct failure as a short scenario
    Explore(explore::Args),
    /// Cut a failing scenario down to the steps that matter
    Shrink(shrink::Args),
    /// Search for the smallest changes that make a failing procedure pass
    Fix(fix::Args),
    /// Print a scenario that begins in the state which a cluster's saved output shows
    Import(import::Args),
    /// Find the known failures that produce these log lines or this error
    Diagnose(diagnose::Args),
    /// Print a procedure as Markdown, with the real commands of each step
    Runbook(runbook::Args),
    /// Run the same steps on real Consul, Nomad or Vault processes, and compare
    Real(real::Args),
    /// Validate scenarios without running them
    Check(check::Args),
    /// Describe the verbs, conditions, invariants, settings, switches and versions
    List(list::Args),
    /// Join the reports of shards into those of one sweep
    Merge(merge::Args),
    /// Write a commented scenario to start from
    New(new::Args),
    /// Print the JSON Schema of scenario files, for editors
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// The exit status. Where several apply, it is the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Met = 0,
    Unmet = 1,
    BadInput = 2,
    Fault = 3,
}

/// Why a command stopped short.
enum Failure {
    Input(Errors),
    Output(io::Error),
}

type Outcome<T = Status> = Result<T, Failure>;

impl From<Errors> for Failure {
    fn from(errors: Errors) -> Self {
        Self::Input(errors)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Input(error.into())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Runs the command line of this process on these systems.
pub fn main(systems: &Systems) -> ExitCode {
    // A panic in a run becomes its `error`. One report of where is enough, however many seeds meet it.
    let report_panic = std::panic::take_hook();
    let once = std::sync::Once::new();
    std::panic::set_hook(Box::new(move |panic| once.call_once(|| report_panic(panic))));
    let command = Cli::parse().command;
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let mut out = io::BufWriter::new(anstream::stdout());
        let status = command.carry_out(systems, &mut out);
        let flushed = out.flush();
        // A reader that has seen enough, such as `head`, does not change the verdict.
        status.and_then(|status| ignore_closed_pipe(flushed).map(|()| status))
    }));
    let status = match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(Failure::Input(errors))) => {
            errors.iter().for_each(|error| to_stderr(error.render(true)));
            github::input_errors(&errors);
            Status::BadInput
        }
        Ok(Err(Failure::Output(error))) => {
            to_stderr(Error::new(error.to_string()).render(true));
            Status::BadInput
        }
        Err(_) => Status::Fault,
    };
    ExitCode::from(status as u8)
}

/// Runs a command line, such as `["explore", "cluster.yaml"]`, within this process, as a `#[test]` can.
///
/// Returns the exit status, and what the command printed or else what is wrong with its input.
pub fn command(systems: &Systems, words: &[&str]) -> (u8, String) {
    let mut out = anstream::StripStream::new(Vec::new());
    let line = Cli::try_parse_from(["churnsim"].iter().chain(words)).map_err(|error| Error::new(error.to_string()));
    let (status, text) = match line.map_err(Failure::from).and_then(|line| line.command.carry_out(systems, &mut out)) {
        Ok(status) => (status, String::from_utf8_lossy(&out.into_inner()).into_owned()),
        Err(Failure::Input(errors)) => (Status::BadInput, errors.to_string()),
        Err(Failure::Output(error)) => (Status::BadInput, error.to_string()),
    };
    (status as u8, text)
}

impl Command {
    fn carry_out(self, systems: &Systems, out: &mut impl Write) -> Outcome {
        match self {
            Self::Run(args) => run::run(systems, &args, out),
            Self::Replay(args) => replay::replay(systems, &args, out),
            Self::Explore(args) => explore::explore(systems, &args, out),
            Self::Shrink(args) => shrink::shrink(systems, &args, out),
            Self::Fix(args) => fix::fix(systems, &args, out),
            Self::Import(args) => import::import(systems, &args, out),
            Self::Diagnose(args) => diagnose::diagnose(systems, &args, out),
            Self::Runbook(args) => runbook::runbook(systems, &args, out),
            Self::Real(args) => real::real(systems, &args, out),
            Self::List(args) => list::list(systems, &args, out),
            Self::Check(args) => check::check(systems, &args, out),
            Self::Merge(args) => merge::merge(&args, out),
            Self::New(args) => new::new(systems, &args, out),
            Self::Schema => print(format!("{:#}\n", schema::schema(systems)).as_bytes(), out),
            Self::Completions { shell } => print(&completions(shell), out),
        }
    }
}

/// The name under which this binary was started, which for a system of the user's own is not `churnsim`.
fn program() -> String {
    let path = std::path::PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = path.file_name().unwrap_or("churnsim".as_ref()).to_string_lossy();
    name.trim_end_matches(".exe").to_owned()
}

fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), program(), &mut script);
    script
}

fn print(text: &[u8], out: &mut impl Write) -> Outcome {
    ignore_closed_pipe(out.write_all(text)).map(|()| Status::Met)
}

/// If standard error is closed or full, the exit status still gives the verdict.
fn to_stderr(text: impl std::fmt::Display) {
    drop(writeln!(anstream::stderr(), "{text}"));
}

fn ignore_closed_pipe(result: io::Result<()>) -> Outcome<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn cannot_write(path: &std::path::Path, error: &std::io::Error) -> churnsim_scenario::Error {
    churnsim_scenario::Error::new(format!("cannot write {}: {error}", path.display()))
}

/// The value of `--budget`.
fn real_time(text: &str) -> Result<std::time::Duration, String> {
    let time = churnsim_scenario::parse_time(text).map_err(|error| error.message().to_owned())?;
    Ok(std::time::Duration::from_micros(time.as_micros()))
}

/// `--jobs`, or one for each core.
fn wanted_threads(jobs: Option<std::num::NonZeroUsize>) -> usize {
    jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
}
