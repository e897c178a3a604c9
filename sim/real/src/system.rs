//! What a product supplies to be run for real.

use std::path::Path;
use std::process::Command;

use churnsim_engine::HostId;
use churnsim_scenario::{Done, Error, Plan, Requirement, System, World};

use crate::{Outbox, RealDriver};

pub type Cue<'a, R> = churnsim_scenario::Cue<'a, <R as RealSystem>::System, RealDriver<R>>;

/// What a line of a process's log means to the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    /// The driver's own probes have caused it.
    Ours,
    /// It repeats while nothing changes.
    Repeated,
    /// The process says that it acts on a SIGTERM.
    Stopping,
    /// Something may have changed, so the pollers look now.
    News,
}

/// A value of the type is what one run keeps beside its processes.
///
/// Conditions and invariants are the system's own, asked of the driver's ledger. A real system keeps that up to date
/// with what its processes say.
#[allow(async_fn_in_trait, reason = "a run never leaves its thread")]
pub trait RealSystem: Sized + 'static {
    type System: System;
    /// What its own threads tell the run's.
    type News: Send + 'static;

    /// The release of an executable, given a command that runs it in isolation.
    fn version(binary: Command) -> Result<String, String>;

    /// Why that requirement cannot be met, and what to do, beyond what holds for every system.
    fn obstacle(system: &Self::System, requirement: &Requirement<Self::System>) -> Option<(String, &'static str)>;

    /// What keeps the system's block from running on any binary, or on that release.
    fn objections(system: &Self::System, version: Option<&str>) -> Vec<Error>;

    /// Whether the aftermath can make all its checks.
    fn follows_up_fully(system: &Self::System) -> bool;

    /// The plan's hosts, stopped, in a world that knows that its processes will be real.
    fn ledger(plan: &Plan<Self::System>, seed: u64) -> World<Self::System>;

    fn new(plan: &Plan<Self::System>) -> Self;

    /// Writes the config of the process that the ledger has just started, and completes its command line.
    fn prepare(driver: &mut RealDriver<Self>, host: HostId, config: &Path, command: &mut Command)
    -> Result<(), String>;

    /// Starts the threads that watch a new process.
    fn watch(driver: &mut RealDriver<Self>, outbox: &Outbox<Self::News>);

    /// Whether a new process has answered yet.
    fn is_up(driver: &RealDriver<Self>, host: HostId) -> bool;

    fn on_exit(driver: &mut RealDriver<Self>, host: HostId);

    /// What all names resolve to now, as `/etc/hosts`.
    fn hosts_file(ledger: &World<Self::System>) -> String;

    fn sort_line(line: &str) -> Line;

    /// These two say whether a step or a condition could tell the difference.
    fn on_line(driver: &mut RealDriver<Self>, host: HostId, line: &str) -> bool;

    fn on_news(driver: &mut RealDriver<Self>, host: HostId, news: Self::News) -> bool;

    async fn boot(cue: &Cue<'_, Self>) -> Done;

    async fn perform(cue: &Cue<'_, Self>, verb: &<Self::System as System>::Verb) -> Done<Vec<HostId>>;

    async fn follow_up(cue: &Cue<'_, Self>);
}
