//! The queue of messages that ride on outgoing packets a limited number of times.
//!
//! Follows memberlist v0.2.2 `queue.go`.

use std::collections::{BTreeMap, VecDeque};

/// A lane that has held more than this gives its room back. In a large boot, each of a dozen holds every member in turn.
const KEPT_ROOM: usize = 16;

/// The room left in a packet.
pub struct Budget {
    pub bytes: u32,
    pub retransmit_mult: u32,
}

/// A message's place in the order of queueing.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(u32);

struct Item<K, T> {
    turn: Turn,
    key: K,
    message: T,
}

/// The messages of one length that have been sent equally often, oldest first. It is never empty.
struct Lane<K, T> {
    sends: u32,
    bytes: u32,
    items: VecDeque<Item<K, T>>,
}

/// Gives out the messages that have been sent least, then the longest, then the newest.
#[derive_where::derive_where(Default)]
pub struct TransmitQueue<K, T> {
    /// In falling priority.
    lanes: Vec<Lane<K, T>>,
    turns: BTreeMap<K, Turn>,
    last_turn: Turn,
    /// Scratch space: the messages of one packet, on their way to their next lanes, and the room of emptied lanes.
    moving: Vec<(u32, u32, Item<K, T>)>,
    spare: Vec<VecDeque<Item<K, T>>>,
    /// Messages are dropped as they are queued. Only the boot of a large cluster sets this.
    is_muted: bool,
}

impl<K, T> Lane<K, T> {
    fn place_of(&self, turn: Turn) -> Result<usize, usize> {
        self.items.binary_search_by_key(&turn, |item| item.turn)
    }
}

impl<K: Copy + Ord, T: Clone> TransmitQueue<K, T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// Drops what is queued, and from then on what is pushed, or goes back to normal.
    pub fn mute(&mut self, is_muted: bool) {
        *self = Self { is_muted, last_turn: self.last_turn, ..Self::default() };
    }

    pub fn messages(&self) -> impl Iterator<Item = &T> {
        self.lanes.iter().flat_map(|lane| &lane.items).map(|item| &item.message)
    }

    /// Whether the message queued in that turn has sends left.
    pub fn holds(&self, turn: Turn) -> bool {
        self.lanes.iter().any(|lane| lane.place_of(turn).is_ok())
    }

    /// Queues a message of that many bytes, in place of any with the same key.
    pub fn push(&mut self, key: K, bytes: u32, message: T) -> Turn {
        if self.is_muted {
            return Turn::default();
        }
        self.last_turn.0 += 1;
        if let Some(replaced) = self.turns.insert(key, self.last_turn) {
            self.lanes.iter_mut().find_map(|lane| lane.items.remove(lane.place_of(replaced).ok()?));
            self.drop_empty_lanes();
        }
        self.insert(0, bytes, Item { turn: self.last_turn, key, message });
        self.last_turn
    }

    /// Sends as many messages as fit the budget, and drops those that have had all their sends.
    pub fn take(&mut self, budget: &mut Budget, overhead: u32, members: usize, mut send: impl FnMut(T)) {
        if self.is_empty() {
            return;
        }
        // ceil(log10(n + 1)) is the number of digits of n.
        let limit = budget.retransmit_mult * (members.max(1).ilog10() + 1);
        for lane in &mut self.lanes {
            while lane.bytes + overhead <= budget.bytes
                && let Some(item) = lane.items.pop_back()
            {
                budget.bytes -= lane.bytes + overhead;
                if lane.sends + 1 < limit {
                    send(item.message.clone());
                    self.moving.push((lane.sends + 1, lane.bytes, item));
                } else {
                    self.turns.remove(&item.key);
                    send(item.message);
                }
            }
        }
        self.drop_empty_lanes();
        let mut moving = std::mem::take(&mut self.moving);
        moving.drain(..).for_each(|(sends, bytes, item)| self.insert(sends, bytes, item));
        self.moving = moving;
    }

    fn drop_empty_lanes(&mut self) {
        let emptied = self.lanes.extract_if(.., |lane| lane.items.is_empty()).map(|lane| lane.items);
        self.spare.extend(emptied.filter(|room| room.capacity() <= KEPT_ROOM));
    }

    fn insert(&mut self, sends: u32, bytes: u32, item: Item<K, T>) {
        let is_reached = |lane: &Lane<K, T>| lane.sends > sends || lane.sends == sends && lane.bytes <= bytes;
        let at = self.lanes.iter().position(is_reached).unwrap_or(self.lanes.len());
        if self.lanes.get(at).is_none_or(|lane| (lane.sends, lane.bytes) != (sends, bytes)) {
            self.lanes.insert(at, Lane { sends, bytes, items: self.spare.pop().unwrap_or_default() });
        }
        let lane = &mut self.lanes[at];
        // The newest go first, so each that moves on is mostly older than those before it.
        if lane.items.front().is_none_or(|oldest| item.turn < oldest.turn) {
            lane.items.push_front(item);
        } else if lane.items.back().is_some_and(|newest| newest.turn < item.turn) {
            lane.items.push_back(item);
        } else {
            lane.items.insert(lane.place_of(item.turn).unwrap_or_else(|place| place), item);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packet(queue: &mut TransmitQueue<char, &'static str>, bytes: u32, members: usize) -> Vec<&'static str> {
        let mut sent = Vec::new();
        queue.take(&mut Budget { bytes, retransmit_mult: 4 }, 2, members, |message| sent.push(message));
        sent
    }

    #[test]
    fn a_message_is_sent_four_times_up_to_nine_members_and_then_eight() {
        for (members, sends) in [(1, 4), (9, 4), (10, 8), (99, 8), (100, 12)] {
            let mut queue = TransmitQueue::default();
            queue.push('a', 10, "a");
            assert_eq!((0..20).flat_map(|_| packet(&mut queue, 1400, members)).count(), sends);
        }
    }

    #[test]
    fn fewest_sends_go_first_then_longest_then_newest() {
        let mut queue = TransmitQueue::default();
        queue.push('a', 50, "replaced");
        queue.push('b', 10, "old");
        queue.push('c', 10, "new");
        queue.push('a', 20, "long");
        assert_eq!(packet(&mut queue, 40, 3), ["long", "new"]);
        assert_eq!(packet(&mut queue, 30, 3), ["old", "new"]);
    }
}
