//! A cheap running hash that is the same on every machine.

use std::fmt;

/// A fingerprint of a sequence of numbers. It tells runs apart, and is no defence against an adversary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digest(u64);

impl Digest {
    /// The fingerprint of a text.
    pub fn of(text: &str) -> Self {
        text.bytes().fold(Self(0), |digest, byte| digest.with(byte.into()))
    }

    /// The fingerprint with one more number at its end.
    #[inline]
    #[must_use]
    pub fn with(self, word: u64) -> Self {
        Self((self.0.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1))
    }

    /// The fingerprint as a number.
    pub fn value(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
