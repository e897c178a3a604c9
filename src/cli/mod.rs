//! The command line: arguments in, an exit status out.

mod check;
mod files;
mod list;
mod real;
mod replay;
mod run;
mod setup;

use std::io::{self, Write};
use std::process::ExitCode;

use churnsim_scenario::{Error, Errors, Systems};
use clap::{Parser, Subcommand};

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
    /// Run the same steps on real Consul processes, and compare
    Real(real::Args),
    /// Validate scenarios without running them
    Check(check::Args),
    /// Describe the verbs, conditions, invariants, switches and versions
    List(list::Args),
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
    let (report_panic, once) = (std::panic::take_hook(), std::sync::Once::new());
    std::panic::set_hook(Box::new(move |panic| once.call_once(|| report_panic(panic))));
    let command = Cli::parse().command;
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let mut out = io::BufWriter::new(anstream::stdout());
        let status = match command {
            Command::Run(args) => run::run(systems, &args, &mut out),
            Command::Replay(args) => replay::replay(systems, &args, &mut out),
            Command::Real(args) => real::real(systems, &args, &mut out),
            Command::List(args) => list::list(systems, &args, &mut out),
            Command::Check(args) => check::check(systems, &args, &mut out),
        };
        let flushed = out.flush();
        // A reader that has seen enough, such as `head`, does not change the verdict.
        status.and_then(|status| ignore_closed_pipe(flushed).map(|()| status))
    }));
    let status = match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(Failure::Input(errors))) => {
            errors.iter().for_each(|error| anstream::eprintln!("{}", error.render(true)));
            Status::BadInput
        }
        Ok(Err(Failure::Output(error))) => {
            anstream::eprintln!("{}", Error::new(error.to_string()).render(true));
            Status::BadInput
        }
        Err(_) => Status::Fault,
    };
    ExitCode::from(status as u8)
}

fn ignore_closed_pipe(result: io::Result<()>) -> Outcome<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
