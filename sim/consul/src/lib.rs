//! A model of Consul's LAN membership, consensus and catalog, and its verbs, conditions and invariants.
//!
//! `agent` follows the real program rule by rule, on the libraries of `churnsim_hashicorp`. An agent sees only its own state
//! and the messages that reach it. `system` is the operator's side, and `real` is what it takes to run real agents.

mod agent;
mod branch;
mod config;
mod facts;
mod real;
mod release;
mod system;

pub use churnsim_hashicorp::release::Version;

/// The `consul` block of a scenario.
pub type Consul = churnsim_hashicorp::cluster::Clusters<agent::Agent>;

/// The same as `systems.with::<Consul>()`, but compiled in this crate, once.
pub fn add_to(systems: churnsim_scenario::Systems) -> churnsim_scenario::Systems {
    systems.with::<Consul>()
}

/// Runs Consul's scenarios on a real binary.
pub fn real_runner() -> &'static dyn churnsim_real::Runner {
    churnsim_real::runner::<churnsim_hashicorp::cluster::real::RealClusters<agent::Agent>>()
}
