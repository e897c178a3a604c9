//! The event queue: a timing wheel over a slab, with a heap for the far future.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::wheel::{REACH, Wheel};
use crate::{Duration, Tick};

/// Sorting within a bucket is slow. If that many events need it in so short a time, the buckets are narrowed.
const SORTED_LIMIT: u32 = 256;
const SORTED_WINDOW: Duration = Duration::secs(10);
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
    /// Its entries are the last slot of each bucket's sorted ring.
    wheel: Wheel,
    /// The wheel's first slot, and its time. Finding it before it is wanted overlaps that search with a handler.
    near: (Tick, u32),
    /// How many events have been sorted into a bucket since when.
    sorted: (u32, Tick),
    far: BinaryHeap<Reverse<(Tick, u64, u32)>>,
    /// When the heap's first event is due.
    far_at: Tick,
    far_count: u64,
}

impl<E> Default for Queue<E> {
    fn default() -> Self {
        Self {
            now: Tick::ZERO,
            slots: Vec::with_capacity(64),
            free: NONE,
            wheel: Wheel::default(),
            near: (Tick::NEVER, NONE),
            sorted: (0, Tick::ZERO),
            far: BinaryHeap::new(),
            far_at: Tick::NEVER,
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
        if at.0 - self.now.0 < REACH {
            self.link(at, slot);
        } else {
            self.push_far(at, slot);
        }
    }

    /// Takes the next event unless it comes after `limit`, in which case the clock moves to `limit`.
    #[inline(always)]
    pub fn pop_until(&mut self, limit: Tick) -> Option<E> {
        let (at, head) = self.near;
        // On a tie the heap goes first: its entry was pushed while that instant was still beyond the wheel.
        if at < self.far_at && at <= limit {
            self.advance();
            return self.release(head);
        }
        if self.far_at <= limit
            && let Some(Reverse((_, _, slot))) = self.far.pop()
        {
            self.far_at = self.far.peek().map_or(Tick::NEVER, |far| far.0.0);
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
        (self.far_count, self.far_at) = (self.far_count + 1, self.far_at.min(at));
        self.far.push(Reverse((at, self.far_count, slot)));
    }

    #[inline(always)]
    fn link(&mut self, at: Tick, slot: u32) {
        self.near = std::hint::select_unpredictable(at < self.near.0, (at, slot), self.near);
        let bucket = self.wheel.bucket_of(at);
        if self.wheel.claim(bucket) {
            (self.slots[slot as usize].next, self.wheel.entries[bucket]) = (slot, slot);
        } else {
            self.join_ring(bucket, at, slot);
        }
    }

    #[inline(never)]
    fn join_ring(&mut self, bucket: usize, at: Tick, slot: u32) {
        let mut before = self.wheel.entries[bucket] as usize;
        if self.slots[before].at <= at {
            self.wheel.entries[bucket] = slot;
        } else {
            while self.slots[self.slots[before].next as usize].at <= at {
                before = self.slots[before].next as usize;
            }
            self.sorted.0 += 1;
        }
        self.slots[slot as usize].next = std::mem::replace(&mut self.slots[before].next, slot);
        if self.sorted.0 == SORTED_LIMIT {
            self.narrow_if_crowded();
        }
    }

    /// The order of events does not depend on the width of the buckets.
    #[cold]
    fn narrow_if_crowded(&mut self) {
        let (_, since) = std::mem::replace(&mut self.sorted, (0, self.now));
        let Some(narrower) = (self.now - since <= SORTED_WINDOW).then(|| self.wheel.narrower()).flatten() else {
            return;
        };
        let mut in_order = Vec::new();
        while self.near.1 != NONE {
            in_order.push(self.near.1);
            self.advance();
        }
        self.wheel = narrower;
        in_order.into_iter().for_each(|slot| self.link(self.slots[slot as usize].at, slot));
    }

    /// Takes the first slot off the wheel, and finds the next.
    #[inline(always)]
    fn advance(&mut self) {
        let (at, head) = self.near;
        let bucket = self.wheel.bucket_of(at);
        let mut next = self.slots[head as usize].next;
        if next == head {
            self.wheel.vacate(bucket);
            let Some(bucket) = self.wheel.first(at) else {
                self.near = (Tick::NEVER, NONE);
                return;
            };
            next = self.slots[self.wheel.entries[bucket] as usize].next;
        } else {
            self.slots[self.wheel.entries[bucket] as usize].next = next;
        }
        self.near = (self.slots[next as usize].at, next);
    }
}
