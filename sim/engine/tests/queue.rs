//! The timing wheel against a sorted list.

use std::collections::BTreeSet;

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

fn ops(
    delay: impl Strategy<Value = u64>,
    span: impl Strategy<Value = u64>,
    most: usize,
) -> impl Strategy<Value = Vec<Op>> {
    prop::collection::vec(prop_oneof![delay.prop_map(Op::Push), span.prop_map(Op::PopWithin)], 0..most)
}

fn check(ops: Vec<Op>) {
    let (mut queue, mut reference) = (Queue::default(), BTreeSet::<(Tick, usize)>::new());
    let drain = std::iter::repeat_n(Op::PopWithin(1 << 23), ops.len());
    for (serial, op) in ops.into_iter().chain(drain).enumerate() {
        match op {
            Op::Push(delay) => {
                let at = queue.now() + Duration::micros(delay);
                queue.push(at, serial);
                reference.insert((at, serial));
            }
            Op::PopWithin(span) => {
                let limit = queue.now() + Duration::micros(span);
                let expected = reference.first().copied().filter(|next| next.0 <= limit && reference.remove(next));
                assert_eq!(queue.pop_until(limit), expected.map(|event| event.1));
                assert_eq!(queue.now(), expected.map_or(limit, |event| event.0));
            }
        }
    }
    assert!(reference.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn events_come_out_by_time_then_insertion(ops in ops(delay(), delay(), 400)) {
        check(ops);
    }

    #[test]
    fn so_they_do_when_a_crowd_narrows_the_buckets(
        crowd in prop::collection::vec(prop_oneof![9 => 0..300u64, 1 => delay()].prop_map(Op::Push), 0..2000),
        rest in ops(delay(), delay(), 400),
    ) {
        check([crowd, rest].concat());
    }
}
