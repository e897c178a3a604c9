//! A model of Consul's LAN membership, consensus and catalog, and its verbs, conditions and invariants.
//!
//! `memberlist`, `serf`, `raft` and `agent` follow the real programs rule by rule. They know nothing of scenarios: an
//! agent sees only its own state and the messages that reach it. `system` is the operator's side, and the only part
//! that looks across agents.

mod agent;
mod branch;
mod config;
mod facts;
mod peer;
mod release;
mod system;
mod wire;

pub use churnsim_hashicorp::release::Version;
pub use system::{Consul, real};
