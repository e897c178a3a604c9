//! Work on many threads, with the results in a fixed order.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Mutex, mpsc};

/// Does `work` on each item, on up to `threads` threads.
///
/// `on_result` gets the results in the order of the items, however many threads there are. If it breaks, no further
/// item is begun.
pub fn in_order<I: Send, R: Send, B>(
    mut items: impl Iterator<Item = I> + Send,
    threads: usize,
    work: impl Fn(I) -> R + Sync,
    mut on_result: impl FnMut(R) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let threads = threads.min(items.size_hint().1.unwrap_or(threads));
    if threads <= 1 {
        return items.try_for_each(|item| on_result(work(item)));
    }
    let items = Mutex::new((0u64..).zip(items));
    let (sender, results) = mpsc::sync_channel(threads * 64);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            let sender = sender.clone();
            let items = &items;
            let work = &work;
            let next = move || items.lock().expect("no thread panics with the lock").next();
            let worker = move || {
                while let Some((turn, item)) = next() {
                    if sender.send((turn, work(item))).is_err() {
                        break;
                    }
                }
            };
            // As much stack as a main thread has, for deeply nested steps.
            std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, worker).expect("a thread can start");
        }
        drop(sender);
        let mut early = BTreeMap::new();
        let mut next_turn = 0;
        for (turn, result) in results {
            early.insert(turn, result);
            while let Some(result) = early.remove(&next_turn) {
                next_turn += 1;
                on_result(result)?;
            }
        }
        ControlFlow::Continue(())
    })
}
