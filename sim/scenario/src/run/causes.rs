//! The graph of what happened in a traced run, and why.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use churnsim_engine::{Duration, Fact, Location};

/// What sort of thing happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A step began, or the aftermath did something.
    Step,
    /// A change that belongs in the story.
    Notable,
    /// A change that matters only as a cause.
    Detail,
    /// Writes ceased to succeed, or succeeded again.
    Impact,
    /// The run got stuck.
    Stuck,
    /// An invariant broke.
    Broke,
    /// An invariant holds again.
    Healed,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Happening {
    /// When.
    pub at: Duration,
    /// The handle of the node on which.
    pub node: Option<String>,
    /// What sort of thing.
    pub sort: Sort,
    /// What, in plain words.
    pub text: String,
    /// The earlier happenings that wrote what it read, by their index.
    pub causes: Vec<usize>,
}

/// All that happened, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// The happenings.
    pub happenings: Vec<Happening>,
    /// The index of each invariant's first violation.
    pub violations: BTreeMap<String, usize>,
    /// The index of the happening at which the run got stuck.
    pub stuck: Option<usize>,
    writers: BTreeMap<Location, usize>,
}

impl History {
    pub(super) fn add(&mut self, at: Duration, node: Option<String>, sort: Sort, fact: Fact<Location>) {
        let mut causes: Vec<usize> =
            fact.read.iter().filter_map(|location| self.writers.get(location).copied()).collect();
        causes.sort_unstable();
        causes.dedup();
        self.writers.extend(fact.written.into_iter().map(|location| (location, self.happenings.len())));
        self.happenings.push(Happening { at, node, sort, text: fact.text, causes });
    }

    /// A happening and all its causes, the nearest first.
    fn ancestry(&self, index: usize) -> Vec<usize> {
        let mut queue = VecDeque::from([index]);
        let mut seen = BTreeSet::new();
        let mut nearest_first = Vec::new();
        while let Some(index) = queue.pop_front() {
            if seen.insert(index) {
                nearest_first.push(index);
                queue.extend(self.happenings[index].causes.iter().rev());
            }
        }
        nearest_first
    }

    /// A happening and what led to it, oldest first, and how many more causes there are. The
    /// nearest causes are kept, and room is left for the nearest steps.
    pub fn chain(&self, happening: usize, most: usize) -> (Vec<usize>, usize) {
        let nearest_first = self.ancestry(happening);
        let is_step = |index: &&usize| self.happenings[**index].sort == Sort::Step;
        let mut kept: BTreeSet<usize> = nearest_first.iter().filter(is_step).take(most / 3).copied().collect();
        for &index in &nearest_first {
            if kept.len() < most {
                kept.insert(index);
            }
        }
        let left_out = nearest_first.len() - kept.len();
        (kept.into_iter().collect(), left_out)
    }
}
