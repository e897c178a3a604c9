//! Runs a plan on real Consul processes.
//!
//! [`Binary::examine`] and [`Binary::objections`] say whether that can be done. A process that [`isolated`] has
//! started then calls [`run`], once.

mod admission;
mod agent_config;
mod api;
mod attendant;
mod commands;
mod conditions;
mod firewall;
mod invariants;
mod journal;
mod lookout;
mod namespace;
mod news;
mod process;
mod rig;
mod scene;
mod terms;
mod transfer;

use std::path::Path;

use churnsim_scenario::{Error, Options, Plan, Run};

pub use self::admission::Binary;
pub use self::invariants::unobserved;
pub use self::namespace::{SCRATCH, isolated};
use super::Consul;

/// Runs one seed's steps on real agents, which log into the directory `logs`. They end when this process does.
///
/// # Errors
/// Unless this process was started by [`isolated`], and can set up its namespaces.
pub fn run(plan: &Plan<Consul>, seed: u64, binary: &Path, logs: &Path) -> Result<Run, Error> {
    let namespace = namespace::Namespace::furnish(logs).map_err(Error::new)?;
    let rig = rig::Rig::new(plan, seed, binary, logs, namespace);
    Ok(plan.run_on(rig, seed, &Options { trace: true, ..Options::default() }))
}
