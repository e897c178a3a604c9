//! The buckets of the timing wheel, and the search for the next one in use.

use crate::Tick;

/// The wheel goes round in just over a second, so most periodic timers fit on it.
const TURN_SHIFT: u32 = 20;
/// A bucket spans 256 µs at first, and can be narrowed to 8 µs.
const WIDEST_SHIFT: u32 = 8;
const NARROWEST_SHIFT: u32 = 3;
/// How many microseconds ahead an instant can be without sharing a bucket with the present.
pub const REACH: u64 = (1 << TURN_SHIFT) - (1 << WIDEST_SHIFT);

/// A number for each bucket that is in use.
pub struct Wheel {
    shift: u32,
    /// An entry means something only while the bucket's bit is set.
    pub entries: Box<[u32]>,
    /// A bit for each bucket, and one for each word of those.
    words: Box<[u64]>,
    groups: [u64; 64],
}

impl Default for Wheel {
    fn default() -> Self {
        Self::new(WIDEST_SHIFT)
    }
}

impl Wheel {
    fn new(shift: u32) -> Self {
        let buckets = 1 << (TURN_SHIFT - shift);
        Self { shift, entries: vec![0; buckets].into(), words: vec![0; buckets / 64].into(), groups: [0; 64] }
    }

    /// An empty wheel with buckets of half the width, if there can be one.
    pub fn narrower(&self) -> Option<Self> {
        (self.shift > NARROWEST_SHIFT).then(|| Self::new(self.shift - 1))
    }

    #[inline(always)]
    pub fn bucket_of(&self, at: Tick) -> usize {
        ((at.0 % (1 << TURN_SHIFT)) >> self.shift) as usize
    }

    /// Puts a bucket in use. Returns false if it was already.
    #[inline(always)]
    pub fn claim(&mut self, bucket: usize) -> bool {
        let word = bucket / 64;
        let bit = 1 << (bucket % 64);
        if self.words[word] & bit != 0 {
            return false;
        }
        self.words[word] |= bit;
        self.groups[word / 64 % 64] |= 1 << (word % 64);
        true
    }

    #[inline(always)]
    pub fn vacate(&mut self, bucket: usize) {
        let word = bucket / 64;
        self.words[word] &= !(1 << (bucket % 64));
        self.groups[word / 64 % 64] &= !(u64::from(self.words[word] == 0) << (word % 64));
    }

    /// The first bucket in use, going round from that of `now`.
    #[inline(always)]
    pub fn first(&self, now: Tick) -> Option<usize> {
        let cursor = self.bucket_of(now);
        let word = cursor / 64;
        let in_word = self.words[word] >> (cursor % 64);
        let in_group = self.groups[word / 64 % 64] >> (word % 64) >> 1;
        if in_word | in_group == 0 {
            return self.first_after_group(word / 64);
        }
        // Both are worked out, as a branch between them would be mispredicted half the time.
        let next = (word + 1 + in_group.trailing_zeros() as usize) & (self.words.len() - 1);
        let near = cursor + in_word.trailing_zeros() as usize;
        let later = self.first_in_word(next);
        Some(std::hint::select_unpredictable(in_word != 0, near, later))
    }

    #[inline]
    fn first_after_group(&self, group: usize) -> Option<usize> {
        let count = self.words.len() / 64;
        let group = (1..=count).map(|step| ((group + step) & (count - 1)) % 64).find(|&next| self.groups[next] != 0)?;
        Some(self.first_in_word(group * 64 + self.groups[group].trailing_zeros() as usize))
    }

    #[inline(always)]
    fn first_in_word(&self, word: usize) -> usize {
        word * 64 + self.words[word].trailing_zeros() as usize
    }
}
