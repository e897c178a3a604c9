//! Who has won which term, as the logs tell it.

use std::collections::BTreeMap;

use churnsim_engine::HostId;

use churnsim_hashicorp::raft::{Lineage, Term};

#[derive(Default)]
pub struct Terms {
    /// A disk that starts empty begins a history of its own, until its server follows a leader.
    histories: BTreeMap<HostId, Lineage>,
    begun: u32,
    /// The term for which each server last stood.
    candidacies: BTreeMap<HostId, Term>,
    winners: BTreeMap<(Lineage, Term), HostId>,
    /// The second and the first winner of one term.
    pub rivals: Option<(HostId, HostId, Term)>,
}

impl Terms {
    pub fn begin_history(&mut self, host: HostId) {
        self.begun += 1;
        self.histories.insert(host, Lineage(self.begun));
    }

    pub fn follow(&mut self, host: HostId, leader: HostId) {
        self.histories.extend(self.histories.get(&leader).map(|&history| (host, history)));
    }

    pub fn stand(&mut self, host: HostId, term: Term) {
        self.candidacies.insert(host, term);
    }

    pub fn win(&mut self, host: HostId) {
        let Some((&history, &term)) = self.histories.get(&host).zip(self.candidacies.get(&host)) else { return };
        if let Some(first) = self.winners.insert((history, term), host) {
            self.rivals.get_or_insert((host, first, term));
        }
    }
}
