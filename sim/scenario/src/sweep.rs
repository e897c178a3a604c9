//! Many seeds on many cores, with the results in a fixed order.

use std::ops::ControlFlow;

use crate::{Options, Run, Variant, in_order};

/// Some seeds of one variant.
pub struct Job<'a> {
    /// The variant.
    pub variant: &'a Variant,
    /// The seeds.
    pub seeds: std::ops::Range<u64>,
}

/// Runs every seed of every job on up to `threads` threads.
///
/// `on_run` gets each run with the index of its job, by job and then by seed, however many threads there are. Only
/// runs that overtake a slower one are held in memory. The sweep ends early if `on_run` breaks.
pub fn sweep<B>(
    jobs: &[Job],
    threads: usize,
    options: &Options,
    mut on_run: impl FnMut(usize, Run) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let work = jobs.iter().enumerate().flat_map(|(index, job)| job.seeds.clone().map(move |seed| (index, seed)));
    let run = |(index, seed): (usize, u64)| (index, jobs[index].variant.run(seed, options));
    in_order(work, threads, run, |(index, run)| on_run(index, run))
}
