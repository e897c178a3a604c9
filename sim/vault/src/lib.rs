//! A model of Vault's integrated storage: Raft, autopilot, the seal, joining, and the active node and its standbys.
//!
//! `node` follows the real program rule by rule, on the libraries of `churnsim_hashicorp`. `system` is the operator's
//! side, and `real` is what it takes to run real nodes.

mod config;
mod node;
mod real;
mod release;
mod system;

/// The `vault` block of a scenario.
pub type Vault = churnsim_hashicorp::cluster::Clusters<node::Node>;

/// The same as `systems.with::<Vault>()`, but compiled in this crate, once.
pub fn add_to(systems: churnsim_scenario::Systems) -> churnsim_scenario::Systems {
    systems.with::<Vault>()
}

/// Runs Vault's scenarios on a real binary.
pub fn real_runner() -> &'static dyn churnsim_real::Runner {
    churnsim_real::runner::<churnsim_hashicorp::cluster::real::RealClusters<node::Node>>()
}
