//! The products on Raft, through the library.

mod config;
mod kubernetes;
mod properties;
mod vault;

use churnsim::scenario::{Options, Run, Source};

fn run_seed(text: &str, seed: u64, options: &Options) -> Run {
    let scenario = churnsim::systems().parse(&Source::new("test.yaml", text), &[]);
    scenario.unwrap_or_else(|errors| panic!("{errors}\n{text}")).variants[0].run(seed, options)
}
