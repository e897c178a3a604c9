//! A model of Nomad's servers: their gossip, Raft, autopilot and forwarding. Clients and jobs are not modelled.
//!
//! `server` is what Nomad adds to the shared agent of `churnsim_hashicorp`. `system` is the operator's side, and `real`
//! is what it takes to run real servers.

mod config;
mod real;
mod release;
mod server;
mod system;

/// The `nomad` block of a scenario.
pub type Nomad = churnsim_hashicorp::cluster::Clusters<server::Server>;

/// The same as `systems.with::<Nomad>()`, but compiled in this crate, once.
pub fn add_to(systems: churnsim_scenario::Systems) -> churnsim_scenario::Systems {
    systems.with::<Nomad>()
}

/// Runs Nomad's scenarios on a real binary.
pub fn real_runner() -> &'static dyn churnsim_real::Runner {
    churnsim_real::runner::<churnsim_hashicorp::cluster::real::RealClusters<server::Server>>()
}
