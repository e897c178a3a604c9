//! Interned node names.

use std::ops::Index;

/// A node's name. Names are numbered densely within a run; [`Hosts::text`](crate::Hosts::text) gives the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(pub(crate) u32);

impl Name {
    /// The name's number.
    pub fn number(self) -> u32 {
        self.0
    }
}

/// A map from names that costs one index to look up. It iterates in the order in which names were first used.
#[derive(Clone, Debug)]
pub struct NameMap<T> {
    slots: Vec<Option<T>>,
    len: usize,
}

impl<T> Default for NameMap<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), len: 0 }
    }
}

impl<T> NameMap<T> {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The entry for a name.
    #[inline]
    pub fn get(&self, name: Name) -> Option<&T> {
        self.slots.get(name.0 as usize)?.as_ref()
    }

    /// The entry for a name, to change.
    #[inline]
    pub fn get_mut(&mut self, name: Name) -> Option<&mut T> {
        self.slots.get_mut(name.0 as usize)?.as_mut()
    }

    /// Sets the entry for a name, and returns the one that it replaces.
    pub fn insert(&mut self, name: Name, value: T) -> Option<T> {
        let index = name.0 as usize;
        if index >= self.slots.len() {
            // Every node keeps such maps of every other, so spare capacity is paid for n² times.
            if index >= self.slots.capacity() {
                self.slots.reserve_exact(index + 8 + index / 8 - self.slots.len());
            }
            self.slots.resize_with(index + 1, || None);
        }
        let old = self.slots[index].replace(value);
        self.len += usize::from(old.is_none());
        old
    }

    /// Takes out the entry for a name.
    pub fn remove(&mut self, name: Name) -> Option<T> {
        let old = self.slots.get_mut(name.0 as usize)?.take();
        self.len -= usize::from(old.is_some());
        old
    }

    /// Every name and its entry.
    pub fn iter(&self) -> impl Iterator<Item = (Name, &T)> {
        self.slots.iter().enumerate().filter_map(|(index, slot)| Some((Name(index as u32), slot.as_ref()?)))
    }

    /// Every entry.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().flatten()
    }
}

impl<T> Index<Name> for NameMap<T> {
    type Output = T;

    #[inline]
    fn index(&self, name: Name) -> &T {
        self.get(name).expect("the name has an entry")
    }
}
