//! For which term of which lineage each server stands, as the logs tell it.

use std::collections::BTreeMap;

use churnsim_engine::HostId;

use crate::raft::{Lineage, Term};

#[derive(Default)]
pub struct Terms {
    /// A disk that starts empty begins a lineage of its own, until its server follows a leader.
    lineages: BTreeMap<HostId, Lineage>,
    begun: u32,
    /// The term for which each server last stood.
    candidacies: BTreeMap<HostId, Term>,
}

impl Terms {
    pub fn begin_lineage(&mut self, host: HostId) {
        self.begun += 1;
        self.lineages.insert(host, Lineage(self.begun));
    }

    pub fn follow(&mut self, host: HostId, leader: HostId) {
        self.lineages.extend(self.lineages.get(&leader).map(|&lineage| (host, lineage)));
    }

    pub fn stand(&mut self, host: HostId, term: Term) {
        self.candidacies.insert(host, term);
    }

    pub fn candidacy(&self, host: HostId) -> Option<(Lineage, Term)> {
        Some((*self.lineages.get(&host)?, *self.candidacies.get(&host)?))
    }
}
