//! The event queue: a timing wheel over a slab, with a heap for the far future.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Tick;

/// A bucket spans 256 µs, so the wheel covers just over a second: most periodic timers stay out of the heap.
const BUCKET_SHIFT: u32 = 8;
const WORDS: usize = 64;
const BUCKETS: usize = WORDS * 64;
const NONE: u32 = u32::MAX;

struct Slot<E> {
    at: Tick,
    /// The next slot of the bucket's ring, or of the free list.
    next: u32,
    event: Option<E>,
}

/// Events in order of time, and within one instant in order of insertion. Slots are reused, so a queue of steady
/// size does not allocate.
pub struct Queue<E> {
    now: Tick,
    slots: Vec<Slot<E>>,
    free: u32,
    /// The last slot of each bucket's sorted ring. It means something only while the bucket's bit is set.
    tails: Box<[u32; BUCKETS]>,
    occupied: [u64; WORDS],
    occupied_words: u64,
    far: BinaryHeap<Reverse<(Tick, u64, u32)>>,
    far_count: u64,
}

impl<E> Default for Queue<E> {
    fn default() -> Self {
        Self {
            now: Tick::ZERO,
            slots: Vec::with_capacity(64),
            free: NONE,
            tails: Box::new([0; BUCKETS]),
            occupied: [0; WORDS],
            occupied_words: 0,
            far: BinaryHeap::new(),
            far_count: 0,
        }
    }
}

impl<E> Queue<E> {
    /// The time of the last event taken, or the last limit reached.
    #[inline]
    pub fn now(&self) -> Tick {
        self.now
    }

    /// Adds an event, which must not be in the past.
    #[inline(always)]
    pub fn push(&mut self, at: Tick, event: E) {
        assert!(at >= self.now, "an event was scheduled in the past");
        let slot = self.allocate(at, event);
        if (at.0 >> BUCKET_SHIFT) - (self.now.0 >> BUCKET_SHIFT) < BUCKETS as u64 {
            self.link(at, slot);
        } else {
            self.push_far(at, slot);
        }
    }

    /// Takes the next event unless it comes after `limit`, in which case the clock moves to `limit`.
    #[inline(always)]
    pub fn pop_until(&mut self, limit: Tick) -> Option<E> {
        let far_at = self.far.peek().map_or(Tick::NEVER, |far| far.0.0);
        if let Some(bucket) = self.first_bucket() {
            let tail = self.tails[bucket];
            let head = self.slots[tail as usize].next;
            let at = self.slots[head as usize].at;
            // On a tie the heap goes first: its entry was pushed while that instant was still beyond the wheel.
            if at < far_at && at <= limit {
                self.unlink(bucket, tail, head);
                return self.release(head);
            }
        }
        if far_at <= limit
            && let Some(Reverse((_, _, slot))) = self.far.pop()
        {
            return self.release(slot);
        }
        self.now = self.now.max(limit);
        None
    }

    #[inline(always)]
    fn allocate(&mut self, at: Tick, event: E) -> u32 {
        if self.free == NONE {
            self.grow();
        }
        let index = self.free;
        let slot = &mut self.slots[index as usize];
        self.free = slot.next;
        slot.at = at;
        // A free slot holds no event, so there is nothing to drop.
        std::mem::forget(slot.event.replace(event));
        index
    }

    #[cold]
    fn grow(&mut self) {
        self.free = u32::try_from(self.slots.len()).expect("fewer than 2^32 events are pending");
        self.slots.push(Slot { at: Tick::ZERO, next: NONE, event: None });
    }

    #[inline(always)]
    fn release(&mut self, index: u32) -> Option<E> {
        let slot = &mut self.slots[index as usize];
        slot.next = self.free;
        self.free = index;
        self.now = slot.at;
        slot.event.take()
    }

    fn push_far(&mut self, at: Tick, slot: u32) {
        self.far_count += 1;
        self.far.push(Reverse((at, self.far_count, slot)));
    }

    #[inline]
    fn link(&mut self, at: Tick, slot: u32) {
        let bucket = bucket_of(at);
        let (word, bit) = (bucket / 64, 1 << (bucket % 64));
        if self.occupied[word] & bit == 0 {
            self.occupied[word] |= bit;
            self.occupied_words |= 1 << word;
            self.slots[slot as usize].next = slot;
            self.tails[bucket] = slot;
            return;
        }
        let mut before = self.tails[bucket] as usize;
        if self.slots[before].at <= at {
            self.tails[bucket] = slot;
        } else {
            while self.slots[self.slots[before].next as usize].at <= at {
                before = self.slots[before].next as usize;
            }
        }
        self.slots[slot as usize].next = std::mem::replace(&mut self.slots[before].next, slot);
    }

    #[inline]
    fn unlink(&mut self, bucket: usize, tail: u32, head: u32) {
        if head == tail {
            let word = bucket / 64;
            self.occupied[word] &= !(1 << (bucket % 64));
            self.occupied_words &= !(u64::from(self.occupied[word] == 0) << word);
        } else {
            self.slots[tail as usize].next = self.slots[head as usize].next;
        }
    }

    #[inline]
    fn first_bucket(&self) -> Option<usize> {
        let cursor = bucket_of(self.now);
        let ahead = self.occupied[cursor / 64] >> (cursor % 64);
        if ahead != 0 {
            return Some((cursor + ahead.trailing_zeros() as usize) % BUCKETS);
        }
        if self.occupied_words == 0 {
            return None;
        }
        let from = cursor / 64 + 1;
        let word = (from + self.occupied_words.rotate_right(from as u32).trailing_zeros() as usize) % WORDS;
        Some((word * 64 + self.occupied[word].trailing_zeros() as usize) % BUCKETS)
    }
}

#[inline]
fn bucket_of(at: Tick) -> usize {
    ((at.0 >> BUCKET_SHIFT) % BUCKETS as u64) as usize
}
