//! Runs a plan on real processes, in private namespaces and on the wall clock. Nothing here knows a product.
//!
//! A product implements [`RealSystem`]. The command line asks its [`Runner`] whether a scenario can be run, and then a
//! process that [`isolated`] has started calls [`Runner::run`], once.

#![allow(missing_docs, reason = "only churnsim's own products build on this crate")]

mod driver;
mod firewall;
pub mod http;
mod namespace;
mod process;
mod runner;
mod system;

pub use driver::RealDriver;
pub use namespace::{SCRATCH, isolated, output_of, tool, write};
pub use process::Outbox;
pub use runner::{Binary, Runner, runner};
pub use system::{Cue, Line, RealSystem};
