//! The queue of messages that ride on outgoing packets a limited number of times.

use super::Budget;

/// A message's place in the order of queueing.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn(u32);

struct Item<K, T> {
    bytes: u32,
    turn: Turn,
    key: K,
    message: T,
}

/// Gives out the messages that have been sent least, then the longest, then the newest.
pub struct TransmitQueue<K, T> {
    /// For each count of sends so far, the messages in rising priority.
    tiers: Vec<Vec<Item<K, T>>>,
    len: usize,
    last_turn: Turn,
    moving: Vec<(usize, Item<K, T>)>,
    /// Messages are dropped as they are queued. Only the boot of a large cluster sets this.
    is_muted: bool,
}

impl<K, T> Default for TransmitQueue<K, T> {
    fn default() -> Self {
        Self { tiers: Vec::new(), len: 0, last_turn: Turn::default(), moving: Vec::new(), is_muted: false }
    }
}

impl<K: PartialEq, T: Clone> TransmitQueue<K, T> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Drops what is queued, and from then on what is pushed, or goes back to normal.
    pub fn mute(&mut self, is_muted: bool) {
        *self = Self { is_muted, last_turn: self.last_turn, ..Self::default() };
    }

    pub fn messages(&self) -> impl Iterator<Item = &T> {
        self.tiers.iter().flatten().map(|item| &item.message)
    }

    /// Whether the message queued in that turn has sends left.
    pub fn holds(&self, turn: Turn) -> bool {
        self.tiers.iter().flatten().any(|item| item.turn == turn)
    }

    /// Queues a message of that many bytes, in place of any with the same key.
    pub fn push(&mut self, key: K, bytes: u32, message: T) -> Turn {
        if self.is_muted {
            return Turn::default();
        }
        for tier in &mut self.tiers {
            if let Some(index) = tier.iter().position(|item| item.key == key) {
                tier.remove(index);
                self.len -= 1;
                break;
            }
        }
        self.last_turn.0 += 1;
        self.len += 1;
        self.insert(0, Item { bytes, turn: self.last_turn, key, message });
        self.last_turn
    }

    /// Sends as many messages as fit the budget, and drops those that have had all their sends.
    pub fn take(&mut self, budget: &mut Budget, overhead: u32, members: usize, mut send: impl FnMut(T)) {
        if self.is_empty() {
            return;
        }
        // ceil(log10(n + 1)) is the number of digits of n.
        let limit = budget.retransmit_mult as usize * (members.max(1).ilog10() as usize + 1);
        for (sends, tier) in self.tiers.iter_mut().enumerate() {
            while let Some(index) = tier.partition_point(|item| item.bytes + overhead <= budget.bytes).checked_sub(1) {
                let item = tier.remove(index);
                budget.bytes -= item.bytes + overhead;
                if sends + 1 < limit {
                    send(item.message.clone());
                    self.moving.push((sends + 1, item));
                } else {
                    send(item.message);
                    self.len -= 1;
                }
            }
        }
        while let Some((sends, item)) = self.moving.pop() {
            self.insert(sends, item);
        }
    }

    fn insert(&mut self, sends: usize, item: Item<K, T>) {
        if self.tiers.len() <= sends {
            self.tiers.resize_with(sends + 1, Vec::new);
        }
        let tier = &mut self.tiers[sends];
        tier.insert(tier.partition_point(|other| (other.bytes, other.turn) < (item.bytes, item.turn)), item);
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
