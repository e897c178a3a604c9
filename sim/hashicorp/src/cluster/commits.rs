//! One canonical series of committed entries for each Raft history, against which every server's commits are checked.

use std::collections::{BTreeMap, BTreeSet};

use churnsim_engine::{Digest, HostId};

use crate::raft::{Index, Lineage};

#[derive(Clone, Copy)]
pub enum Disagreement {
    /// Up to that index, `second` has committed other entries than `first`.
    Differs { second: HostId, first: HostId, index: Index },
    /// The server gave up an entry that it had committed.
    Overwritten { server: HostId, index: Index },
}

#[derive(Default)]
pub struct Commits {
    /// By index: who committed it first, and the fingerprint of the entries up to it.
    histories: BTreeMap<Lineage, Vec<Option<(HostId, Digest)>>>,
    /// The histories that an operator has cut short with `peers.json`, until their next election.
    recovered: BTreeSet<Lineage>,
    /// The first one.
    pub disagreement: Option<Disagreement>,
}

impl Commits {
    pub fn note_applied(&mut self, server: HostId, lineage: Lineage, index: Index, fingerprint: Digest) {
        let history = self.histories.entry(lineage).or_default();
        history.resize(history.len().max(index as usize + 1), None);
        let (first, canonical) = *history[index as usize].get_or_insert((server, fingerprint));
        if fingerprint != canonical {
            self.disagreement.get_or_insert(Disagreement::Differs { second: server, first, index });
        }
    }

    pub fn note_overwritten(&mut self, server: HostId, index: Index) {
        self.disagreement.get_or_insert(Disagreement::Overwritten { server, index });
    }

    pub fn note_recovery(&mut self, lineage: Lineage) {
        self.recovered.insert(lineage);
    }

    /// After a recovery, the history goes on from the first leader's log. `acked_writes_survive` judges what that loses.
    pub fn note_election(&mut self, lineage: Lineage) {
        if self.recovered.remove(&lineage) {
            self.histories.remove(&lineage);
        }
    }
}
