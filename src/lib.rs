//! churnsim runs operational procedures on simulated distributed systems, over many seeds, and checks invariants.
//!
//! ```
//! use churnsim::scenario::{Options, Outcome, Source};
//!
//! let file = Source::new("restart.yaml", "consul: { version: 1.7.3, servers: 3 }\nsteps: [restart: leader]");
//! let scenario = churnsim::systems().parse(&file, &[]).unwrap();
//! let run = scenario.variants[0].run(7, &Options::default());
//! assert_eq!(run.outcome(), Outcome::Pass);
//! ```

mod cli;
mod diagnose;
mod import;
mod report;
mod runbook;
mod testing;

#[cfg(feature = "clickhouse")]
pub use churnsim_clickhouse as clickhouse;
#[cfg(feature = "consul")]
pub use churnsim_consul as consul;
pub use churnsim_engine as engine;
pub use churnsim_kubernetes as kubernetes;
#[cfg(feature = "nomad")]
pub use churnsim_nomad as nomad;
pub use churnsim_scenario as scenario;
#[cfg(feature = "vault")]
pub use churnsim_vault as vault;
pub use cli::{command, main};
pub use serde_json;
pub use testing::assert_met;

/// The built-in systems whose Cargo features are on.
pub fn systems() -> scenario::Systems {
    let systems = scenario::Systems::default();
    #[cfg(feature = "consul")]
    let systems = consul::add_to(systems);
    #[cfg(feature = "nomad")]
    let systems = nomad::add_to(systems);
    #[cfg(feature = "vault")]
    let systems = vault::add_to(systems);
    #[cfg(feature = "clickhouse")]
    let systems = systems.with::<clickhouse::ClickHouse>();
    systems
}
