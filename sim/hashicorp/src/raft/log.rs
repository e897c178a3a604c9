//! What Raft keeps on the disk.
//!
//! Follows raft v1.1.2 `log.go`, `stable.go` and `snapshot.go`.

use std::rc::Rc;

use churnsim_engine::{Digest, Ip, Time};
use derive_where::derive_where;

use super::{Configuration, Logged, StateMachine};

const TRAILING_LOGS: usize = 10_240;

/// A position in the log, from 1.
pub type Index = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub struct Term(pub u32);

impl Term {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// Marks the bootstrap that a log descends from. Real Raft has no such thing, and no rule reads it: it lets an observer
/// tell two clusters that share a term from one cluster with two leaders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lineage(pub u32);

/// Tells apart two entries that share an index and a term. Like [`Lineage`], it is only for observers.
#[derive(Clone, Copy)]
pub struct Mark(u32);

impl Mark {
    /// Servers that bootstrap together each write the first entry.
    pub const BOOTSTRAP: Self = Self(0);

    /// That of an entry which a leader appends at that time.
    pub fn at(time: Time) -> Self {
        Self((time - Time::ZERO).as_micros() as u32)
    }
}

#[derive_where(Clone)]
pub enum Payload<M: StateMachine> {
    /// A leader's first entry, a barrier, or a write whose content is not modelled.
    Noop,
    Configuration(Rc<Configuration>),
    Command(Rc<M::Command>),
}

#[derive_where(Clone)]
pub struct Entry<M: StateMachine> {
    pub term: Term,
    pub mark: Mark,
    pub payload: Payload<M>,
}

impl<M: StateMachine> Entry<M> {
    /// The fingerprint of a series of entries, with this one at its end.
    pub fn extend(&self, history: Digest) -> Digest {
        history.with(u64::from(self.term.0) << 32 | u64::from(self.mark.0))
    }
}

pub struct Snapshot<M> {
    pub index: Index,
    pub term: Term,
    pub(super) configuration: Logged,
    /// The fingerprint of the entries that it covers.
    pub history: Digest,
    pub state: M,
}

#[derive_where(Clone, Default)]
pub struct Log<M: StateMachine> {
    snapshot: Option<Rc<Snapshot<M>>>,
    /// The index before the first entry. It is never past the snapshot's.
    offset: Index,
    entries: Vec<Entry<M>>,
}

impl<M: StateMachine> Log<M> {
    pub fn snapshot(&self) -> Option<&Rc<Snapshot<M>>> {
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

    pub fn entry(&self, index: Index) -> &Entry<M> {
        &self.entries[(index - self.offset - 1) as usize]
    }

    /// The entries after that index, unless some have been compacted away.
    #[inline]
    pub fn after(&self, index: Index) -> Option<&[Entry<M>]> {
        self.entries.get(index.checked_sub(self.offset)? as usize..)
    }

    /// Whether all entries after that index are at hand, and change nothing.
    pub fn is_plain_after(&self, index: Index) -> bool {
        self.after(index).is_some_and(|rest| rest.iter().all(|entry| matches!(entry.payload, Payload::Noop)))
    }

    /// The entries that the snapshot does not cover, and their indexes.
    pub fn since_snapshot(&self) -> impl Iterator<Item = (Index, &Entry<M>)> {
        (self.snapshot_index() + 1..).zip(self.after(self.snapshot_index()).unwrap_or_default())
    }

    pub fn push(&mut self, entry: Entry<M>) -> Index {
        self.entries.push(entry);
        self.last_index()
    }

    /// Removes the entry at that index and all after it.
    pub fn truncate(&mut self, from: Index) {
        self.entries.truncate((from - self.offset - 1) as usize);
        if self.snapshot_index() >= from {
            // Only a leader from another lineage overwrites what a snapshot covers. It will send its own.
            *self = Self::default();
        }
    }

    /// Takes a snapshot of our own, and keeps some entries before it for followers that lag.
    pub fn compact(&mut self, snapshot: Rc<Snapshot<M>>) {
        let dropped = self.entries.len().saturating_sub(TRAILING_LOGS).min((snapshot.index - self.offset) as usize);
        self.entries.drain(..dropped);
        self.offset += dropped as Index;
        self.snapshot = Some(snapshot);
    }

    /// Takes another's snapshot. Our entries stay only if they lead up to it.
    pub fn install(&mut self, snapshot: Rc<Snapshot<M>>) {
        if self.term_at(snapshot.index) != Some(snapshot.term) {
            self.offset = snapshot.index;
            self.entries = Vec::new();
        }
        self.snapshot = Some(snapshot);
    }

    /// The commands that have not been compacted away, committed or not.
    pub fn commands(&self) -> impl Iterator<Item = &M::Command> {
        self.entries.iter().filter_map(|entry| match &entry.payload {
            Payload::Command(command) => Some(&**command),
            _ => None,
        })
    }
}

#[derive_where(Clone, Default)]
pub struct Stable<M: StateMachine> {
    pub term: Term,
    /// The last vote. It names the candidate by address.
    pub vote: Option<(Term, Ip)>,
    pub log: Log<M>,
    /// Before `logged_configuration`: `peers.json`, the live list of peers.
    pub peer_store: Rc<Configuration>,
    /// A `peers.json` that an operator has written, to be read at the next start.
    pub recovery: Option<Configuration>,
    /// How far a durable state machine has got.
    pub applied: Index,
    pub lineage: Lineage,
}

impl<M: StateMachine> Stable<M> {
    pub(super) fn cast_vote(&mut self, term: Term, candidate: Ip) {
        assert!(
            self.vote.is_none_or(|(last, chosen)| last < term || chosen == candidate),
            "a server votes once in a term"
        );
        self.vote = Some((term, candidate));
    }

    pub fn has_state(&self) -> bool {
        self.term > Term(0) || self.log.last_index() > 0
    }
}
