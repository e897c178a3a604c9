//! Seeded randomness, in independent streams.

use std::fmt;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng};

use crate::{Digest, Duration, DurationRange};

/// A probability, in parts per million.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(u32);

impl Share {
    /// How many in a million.
    pub fn parts_per_million(self) -> u32 {
        self.0
    }

    /// Never.
    pub const NONE: Self = Self(0);
    /// Always.
    pub const ALL: Self = Self(1_000_000);

    /// That many in a million, up to all.
    pub fn per_million(parts: u32) -> Self {
        Self(parts).min(Self::ALL)
    }

    /// `part` out of `whole`, rounded down.
    pub fn of(part: u64, whole: u64) -> Self {
        Self((u128::from(part.min(whole)) * 1_000_000 / u128::from(whole.max(1))) as u32)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Three digits are enough to read, but a rare failure must not print as none.
        let shown = if self.0 >= 1_000 { self.0 - self.0 % 1_000 } else { self.0 };
        write!(f, "{}%", f64::from(shown) / 1e4)
    }
}

/// One stream of a run's randomness. No draw depends on the width of `usize`.
#[derive(Clone, Debug)]
pub struct Rng(ChaCha8Rng);

impl Rng {
    /// The stream of `seed` that `purpose` and `instance` name.
    pub fn new(seed: u64, purpose: &str, instance: [u64; 2]) -> Self {
        let mut key = [0; 32];
        for (bytes, word) in key.chunks_mut(8).zip([seed, Digest::of(purpose).value(), instance[0], instance[1]]) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
        Self(ChaCha8Rng::from_seed(key))
    }

    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number below `bound`, or 0 if that is 0.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        // Half the bits do for a small bound: the bias stays under one part in a thousand.
        if bound < 1 << 22 {
            u64::from(self.0.next_u32()).wrapping_mul(bound) >> 32
        } else {
            ((u128::from(self.bits()) * u128::from(bound)) >> 64) as u64
        }
    }

    /// An index into a list of `len` items.
    #[inline]
    pub fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    /// One of the items, if there are any.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.index(items.len()))
    }

    /// One of the items, each as likely as its weight says, if any has a weight.
    pub fn pick_weighted<T>(&mut self, mut items: impl Iterator<Item = (u64, T)> + Clone) -> Option<T> {
        let ticket = self.below(items.clone().map(|(weight, _)| weight).sum());
        let mut passed = 0;
        items.find_map(|(weight, item)| {
            passed += weight;
            (ticket < passed).then_some(item)
        })
    }

    /// Puts the items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.index(last + 1));
        }
    }

    /// True with that probability. A certain outcome draws nothing.
    #[inline]
    pub fn chance(&mut self, share: Share) -> bool {
        share != Share::NONE && (share == Share::ALL || self.below(1_000_000) < u64::from(share.0))
    }

    /// A duration below `bound`.
    #[inline]
    pub fn up_to(&mut self, bound: Duration) -> Duration {
        Duration::micros(self.below(bound.as_micros()))
    }

    /// A duration in the range.
    #[inline]
    pub fn within(&mut self, range: DurationRange) -> Duration {
        range.low + self.up_to(range.high.saturating_sub(range.low))
    }
}
