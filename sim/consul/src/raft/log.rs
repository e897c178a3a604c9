//! What Raft keeps on the disk.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use churnsim_engine::Ip;

use super::{Configuration, Logged};
use crate::agent::{Command, Store, WriteId};

const TRAILING_LOGS: usize = 10_240;

/// A position in the log, from 1.
pub type Index = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(pub u32);

impl Term {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Marks the bootstrap that a log descends from. Real Raft has no such thing, and no rule reads it: it lets an observer
/// tell two clusters that share a term from one cluster with two leaders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct History(pub u32);

#[derive(Clone)]
pub enum Payload {
    /// A leader's first entry, a barrier, or a batch of coordinates.
    Noop,
    Configuration(Rc<Configuration>),
    Command(Rc<Command>),
}

#[derive(Clone)]
pub struct Entry {
    pub term: Term,
    pub payload: Payload,
}

pub struct Snapshot {
    pub index: Index,
    pub term: Term,
    pub(super) configuration: Logged,
    pub store: Store,
}

#[derive(Clone, Default)]
pub struct Log {
    snapshot: Option<Rc<Snapshot>>,
    /// The index before the first entry. It is never past the snapshot's.
    offset: Index,
    entries: Vec<Entry>,
}

impl Log {
    pub fn snapshot(&self) -> Option<&Rc<Snapshot>> {
        self.snapshot.as_ref()
    }

    pub fn snapshot_index(&self) -> Index {
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.index)
    }

    #[inline]
    pub fn last_index(&self) -> Index {
        self.offset + self.entries.len() as Index
    }

    /// The last entry's term and index, in the order in which logs are compared.
    pub fn last(&self) -> (Term, Index) {
        (self.term_at(self.last_index()).unwrap_or_default(), self.last_index())
    }

    /// `None` if the entry is missing or has been compacted away.
    #[inline]
    pub fn term_at(&self, index: Index) -> Option<Term> {
        match index.checked_sub(self.offset + 1) {
            Some(position) => self.entries.get(position as usize).map(|entry| entry.term),
            None if index == self.snapshot_index() => {
                Some(self.snapshot.as_ref().map_or(Term(0), |snapshot| snapshot.term))
            }
            None => None,
        }
    }

    pub fn entry(&self, index: Index) -> &Entry {
        &self.entries[(index - self.offset - 1) as usize]
    }

    /// The entries after that index, unless some have been compacted away.
    #[inline]
    pub fn after(&self, index: Index) -> Option<&[Entry]> {
        self.entries.get(index.checked_sub(self.offset)? as usize..)
    }

    /// Whether all entries after that index are at hand, and change nothing.
    pub fn is_plain_after(&self, index: Index) -> bool {
        self.after(index).is_some_and(|rest| rest.iter().all(|entry| matches!(entry.payload, Payload::Noop)))
    }

    /// The entries that the snapshot does not cover, and their indexes.
    pub fn since_snapshot(&self) -> impl Iterator<Item = (Index, &Entry)> {
        (self.snapshot_index() + 1..).zip(self.after(self.snapshot_index()).unwrap_or_default())
    }

    pub fn push(&mut self, entry: Entry) -> Index {
        self.entries.push(entry);
        self.last_index()
    }

    /// Removes the entry at that index and all after it.
    pub fn truncate(&mut self, from: Index) {
        self.entries.truncate((from - self.offset - 1) as usize);
        if self.snapshot_index() >= from {
            // Only a leader from another history overwrites what a snapshot covers. It will send its own.
            *self = Self::default();
        }
    }

    /// Takes a snapshot of our own, and keeps some entries before it for followers that lag.
    pub fn compact(&mut self, snapshot: Rc<Snapshot>) {
        let dropped = self.entries.len().saturating_sub(TRAILING_LOGS).min((snapshot.index - self.offset) as usize);
        self.entries.drain(..dropped);
        self.offset += dropped as Index;
        self.snapshot = Some(snapshot);
    }

    /// Takes another's snapshot. Our entries stay only if they lead up to it.
    pub fn install(&mut self, snapshot: Rc<Snapshot>) {
        if self.term_at(snapshot.index) != Some(snapshot.term) {
            (self.offset, self.entries) = (snapshot.index, Vec::new());
        }
        self.snapshot = Some(snapshot);
    }

    /// The writes that the log holds, committed or not.
    pub fn writes(&self) -> BTreeSet<WriteId> {
        let logged = self.entries.iter().filter_map(|entry| match &entry.payload {
            Payload::Command(command) => command.write_id(),
            _ => None,
        });
        self.snapshot.iter().flat_map(|snapshot| snapshot.store.writes()).chain(logged).collect()
    }
}

#[derive(Clone, Default)]
pub struct Stable {
    pub term: Term,
    /// The last vote. It names the candidate by address.
    pub vote: Option<(Term, Ip)>,
    pub log: Log,
    /// Before `logged_configuration`: `peers.json`, the live list of peers.
    pub peer_store: Rc<Configuration>,
    /// A `peers.json` that an operator has written, to be read at the next start.
    pub recovery: Option<Configuration>,
    pub history: History,
}

impl Stable {
    pub fn has_state(&self) -> bool {
        self.term > Term(0) || self.log.last_index() > 0
    }
}
