//! The order in which Go ranges over Serf's map of members.
//!
//! Up to eight entries lie in one bucket, each in the first slot that was free, and a range goes round from a random slot.
//! An agent inserts itself first, so it tends to meet itself first. Once the map has grown, hashes decide.
//!
//! Follows `mapiterinit` in Go 1.13 `runtime/map.go`.

use churnsim_engine::{Name, Rng};

const SLOTS: usize = 8;

pub enum MapOrder {
    OneBucket([Option<Name>; SLOTS]),
    Grown,
}

impl Default for MapOrder {
    fn default() -> Self {
        Self::OneBucket([None; SLOTS])
    }
}

impl MapOrder {
    /// The name must not be in the map.
    pub fn insert(&mut self, name: Name) {
        let Self::OneBucket(slots) = self else { return };
        match slots.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => *slot = Some(name),
            None => *self = Self::Grown,
        }
    }

    pub fn remove(&mut self, name: Name) {
        if let Self::OneBucket(slots) = self {
            slots.iter_mut().for_each(|slot| *slot = slot.filter(|held| *held != name));
        }
    }

    /// Puts some of the map's entries in the order in which one range meets them.
    pub fn arrange<T>(&self, rng: &mut Rng, entries: &mut [T], name: impl Fn(&T) -> Name) {
        let Self::OneBucket(mut slots) = *self else { return rng.shuffle(entries) };
        slots.rotate_left(rng.index(SLOTS));
        entries.sort_by_key(|entry| slots.iter().position(|slot| *slot == Some(name(entry))));
    }
}
