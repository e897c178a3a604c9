//! The timing wheel against a sorted list.

use churnsim_engine::{Duration, Queue, Tick};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Op {
    Push(u64),
    PopWithin(u64),
}

/// Ties, one bucket, the wheel, its edge, and the heap.
fn delay() -> impl Strategy<Value = u64> {
    prop_oneof![0..2u64, 0..600u64, 0..1_100_000u64, 1_048_000..1_049_000u64, (0..8u64).prop_map(|n| n << 19)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn events_come_out_by_time_then_insertion(
        ops in prop::collection::vec(prop_oneof![delay().prop_map(Op::Push), delay().prop_map(Op::PopWithin)], 0..400)
    ) {
        let mut queue = Queue::default();
        let mut reference: Vec<(Tick, usize)> = Vec::new();
        let drain = std::iter::repeat_n(Op::PopWithin(1 << 23), ops.len());
        for (serial, op) in ops.into_iter().chain(drain).enumerate() {
            match op {
                Op::Push(delay) => {
                    let at = queue.now() + Duration::micros(delay);
                    queue.push(at, serial);
                    reference.push((at, serial));
                    reference.sort();
                }
                Op::PopWithin(span) => {
                    let limit = queue.now() + Duration::micros(span);
                    let expected = reference.first().is_some_and(|next| next.0 <= limit).then(|| reference.remove(0));
                    prop_assert_eq!(queue.pop_until(limit), expected.map(|event| event.1));
                    prop_assert_eq!(queue.now(), expected.map_or(limit, |event| event.0));
                }
            }
        }
        prop_assert!(reference.is_empty());
    }
}
