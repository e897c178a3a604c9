//! Many seeds on many cores, with the results in a fixed order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Mutex, mpsc};

use crate::{Options, Run, Variant};

/// Some seeds of one variant.
pub struct Job<'a> {
    /// The variant.
    pub variant: &'a Variant,
    /// The seeds.
    pub seeds: std::ops::Range<u64>,
}

/// Runs every seed of every job on up to `threads` threads.
///
/// `on_run` gets each run with the index of its job, by job and then by seed, however many threads there are. Memory
/// does not grow with the number of seeds. The sweep ends early if `on_run` breaks.
pub fn sweep<B>(
    jobs: &[Job],
    threads: usize,
    options: &Options,
    mut on_run: impl FnMut(usize, Run) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut work = jobs.iter().enumerate().flat_map(|(index, job)| job.seeds.clone().map(move |seed| (index, seed)));
    if threads <= 1 {
        return work.try_for_each(|(index, seed)| on_run(index, jobs[index].variant.run(seed, options)));
    }
    let work = Mutex::new((0u64..).zip(work));
    let (sender, results) = mpsc::sync_channel(threads * 64);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            let (sender, work) = (sender.clone(), &work);
            let next = move || work.lock().expect("no thread panics with the lock").next();
            let worker = move || {
                while let Some((turn, (index, seed))) = next() {
                    if sender.send((turn, (index, jobs[index].variant.run(seed, options)))).is_err() {
                        break;
                    }
                }
            };
            // As much stack as a main thread has, for deeply nested steps.
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, worker).expect("a thread can start");
        }
        drop(sender);
        let (mut early, mut next_turn) = (BTreeMap::new(), 0);
        for (turn, result) in results {
            early.insert(turn, result);
            while let Some((index, run)) = early.remove(&next_turn) {
                next_turn += 1;
                on_run(index, run)?;
            }
        }
        ControlFlow::Continue(())
    })
}
