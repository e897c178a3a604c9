//! Searches for the smallest changes that make a failing procedure pass.
//!
//! The system's remedies, filled in for each step, are the changes. The search extends the most promising set of changes
//! by one more, and each seed on which a set fails is tried first on those that follow.

mod change;
mod remedy;
mod sheet;
mod splice;
mod trial;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use churnsim_engine::Duration;
use churnsim_scenario::{Errors, Figure, Node, Tally, Variant, in_order};

use self::change::{Change, changed_steps};
pub use self::sheet::Sheet;
use self::trial::{Distance, Trial};
use crate::Bench;
use crate::tree::{entry, scalar};

const MOST_PROPOSALS: usize = 3;
/// How many sets of changes are extended before the search gives up, and how many remedies one may have.
const MOST_ROUNDS: usize = 24;
const MOST_REMEDIES: usize = 4;
/// How many sets may go on to their confirmation after one round.
const MOST_CONFIRMATIONS: usize = 8;
/// The waits that are tried, in seconds. A change begins with the last.
const WAITS: [u64; 15] = [1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300];

/// A procedure that passes.
pub struct Proposal {
    /// What each remedy does.
    pub remedies: Vec<String>,
    pub steps: Node,
    /// Its runs on the fresh seeds.
    pub tally: Tally,
    /// Whether it loses data, by an invariant that the scenario has switched off.
    pub loses_data: bool,
    /// Whether it forces a recovery, which loses the writes that the survivors lack.
    pub is_risky: bool,
    size: usize,
}

/// What the search has tried.
#[derive(Default)]
pub struct Tried {
    pub procedures: usize,
    /// What each remedy does that fits the procedure.
    pub remedies: Vec<String>,
    /// Those of the procedure that came closest, and why it still fails.
    pub closest: Option<(Vec<String>, String)>,
    pub is_cut_short: bool,
}

pub enum Mending {
    /// The procedure passes as it is, on so many seeds.
    Needless(u64),
    /// The time ran out after so many seeds, on which it passed.
    Undecided(u64),
    Searched {
        /// Why it fails, on the first seed that does.
        failure: String,
        /// The best first.
        proposals: Vec<Proposal>,
        /// The first later release on which it passes unchanged.
        release: Option<String>,
        tried: Tried,
    },
}

/// Is told after each run of the search, and says whether there is time for more.
pub type Progress<'a> = &'a (dyn Fn() -> ControlFlow<()> + Sync);

#[derive(Clone)]
struct Candidate {
    changes: Vec<Change>,
    distance: Distance,
}

struct Search<'a> {
    trial: Trial<'a>,
    steps: Node,
    /// Each is added as a whole: one change, or one remedy at all the steps that it fits.
    moves: Vec<Vec<Change>>,
    open: Vec<Candidate>,
    seen: BTreeSet<u64>,
    proposals: Vec<Proposal>,
    tried: Tried,
}

pub fn mend(bench: &Bench, variant: &Variant, progress: Progress) -> Result<Mending, Errors> {
    let mut trial = Trial::new(bench, variant, progress);
    let (seed, failure) = match trial.find_failure() {
        Ok(seeds) if trial.is_late() => return Ok(Mending::Undecided(seeds)),
        Ok(seeds) => return Ok(Mending::Needless(seeds)),
        Err(found) => found,
    };
    let waypoints = trial.waypoints(seed);
    // No step can mend a boot that fails.
    let moves = if waypoints.len() > 1 { remedy::moves(variant, &waypoints)? } else { Vec::new() };
    let steps = variant.tree.get("steps").cloned().unwrap_or_else(|| change::list(Vec::new()));
    let tried = Tried { remedies: remedies_of(moves.iter().flatten()), ..Tried::default() };
    let open = vec![Candidate { changes: Vec::new(), distance: Distance::default() }];
    let mut search = Search { trial, steps, moves, open, seen: BTreeSet::new(), proposals: Vec::new(), tried };
    search.run();
    let release = search.later_release(variant);
    let Search { mut proposals, mut tried, trial, .. } = search;
    tried.is_cut_short = trial.is_late();
    let outage = |it: &Proposal| it.tally.impact.spread(Figure::Outage).map_or(0, |it| (it.median / 1000.0) as u64);
    proposals.sort_by_key(|it| (it.loses_data, it.is_risky, outage(it), it.size));
    Ok(Mending::Searched { failure, proposals, release, tried })
}

fn remedies_of<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<String> {
    indexmap::IndexSet::<_>::from_iter(changes.into_iter().map(|it| it.say.clone())).into_iter().collect()
}

fn size(changes: &[Change]) -> usize {
    changes.iter().map(Change::size).sum()
}

impl Search<'_> {
    fn run(&mut self) {
        for _ in 0..MOST_ROUNDS {
            self.open.sort_by_key(|it| std::cmp::Reverse((it.distance, size(&it.changes))));
            let Some(best) = self.open.pop().filter(|_| self.proposals.is_empty() && !self.trial.is_late()) else {
                break;
            };
            let (mut passing, failing): (Vec<_>, Vec<_>) =
                self.extend(&best.changes).into_iter().partition(|it| it.distance.passes());
            self.open.extend(failing.into_iter().filter(|it| remedies_of(&it.changes).len() < MOST_REMEDIES));
            passing.sort_by_key(|it| (it.distance, size(&it.changes)));
            let mut confirmations = 0;
            for candidate in passing {
                if confirmations < MOST_CONFIRMATIONS
                    && self.proposals.len() < MOST_PROPOSALS
                    && self.is_new(&candidate.changes)
                {
                    confirmations += usize::from(self.consider(candidate.changes));
                }
            }
        }
    }

    /// Each set that has one move more, and how it fares on the hard seeds.
    fn extend(&mut self, changes: &[Change]) -> Vec<Candidate> {
        let mut sets = Vec::new();
        for added in
            self.moves.iter().filter(|added| !added.iter().any(|it| changes.iter().any(|own| own.excludes(it))))
        {
            let mut set = [changes, added].concat();
            set.sort_by_key(|change| change.rank);
            let steps = changed_steps(&self.steps, &set);
            sets.extend(self.seen.insert(steps.digest().value()).then_some((set, steps)));
        }
        let mut candidates = Vec::new();
        let trial = &self.trial;
        let tried = &mut self.tried;
        let mut closest = self.open.iter().map(|it| it.distance).min();
        let screen = |(changes, steps)| (changes, trial.screen(&entry("steps", steps)));
        _ = in_order(sets.into_iter(), trial.bench.threads, screen, |(changes, result)| {
            if let Some((distance, why)) = result {
                tried.procedures += 1;
                if !distance.passes() && closest.is_none_or(|known| distance < known) {
                    closest = Some(distance);
                    tried.closest = Some((remedies_of(&changes), why));
                }
                candidates.push(Candidate { changes, distance });
            }
            (trial.progress)()
        });
        candidates
    }

    /// A set that only adds to a proposal's remedies is no other way.
    fn is_new(&self, changes: &[Change]) -> bool {
        let own = remedies_of(changes);
        !self.proposals.iter().any(|known| known.remedies.iter().all(|say| own.contains(say)))
    }

    fn overlay(&self, changes: &[Change]) -> Node {
        entry("steps", changed_steps(&self.steps, changes))
    }

    fn passes(&mut self, changes: &[Change]) -> bool {
        self.trial.sample(&self.overlay(changes))
    }

    /// Makes a set as small as it will go, and confirms it. Returns whether it came as far as that.
    fn consider(&mut self, whole: Vec<Change>) -> bool {
        if !self.passes(&whole) {
            self.reopen(whole);
            return false;
        }
        // A failed confirmation adds a hard seed, so the next try keeps more, or waits longer.
        let mut refuted = BTreeSet::new();
        loop {
            let needed = self.pruned(whole.clone());
            let changes = self.shortened(needed);
            let overlay = self.overlay(&changes);
            if !self.is_new(&changes) {
                return true;
            }
            if let Some(tally) = self.trial.confirm(&overlay) {
                let steps = changed_steps(&self.steps, &changes);
                let loses_data = self.trial.loses_data(&overlay);
                self.proposals.push(Proposal {
                    remedies: remedies_of(&changes),
                    steps,
                    tally,
                    loses_data,
                    is_risky: changes.iter().any(|it| it.is_risky),
                    size: size(&changes),
                });
                return true;
            }
            if !refuted.insert(overlay.digest().value()) || refuted.len() > 3 || !self.passes(&whole) {
                self.reopen(whole);
                return true;
            }
        }
    }

    fn reopen(&mut self, changes: Vec<Change>) {
        if let Some((distance, _)) = self.trial.screen(&self.overlay(&changes)).filter(|(it, _)| !it.passes()) {
            self.open.push(Candidate { changes, distance });
        }
    }

    /// Without the changes that it can do without.
    fn pruned(&mut self, mut changes: Vec<Change>) -> Vec<Change> {
        for index in (0..changes.len()).rev() {
            let mut fewer = changes.clone();
            fewer.remove(index);
            if !fewer.is_empty() && self.passes(&fewer) {
                changes = fewer;
            }
        }
        changes
    }

    /// With each wait as short as is safe.
    fn shortened(&mut self, mut changes: Vec<Change>) -> Vec<Change> {
        for index in 0..changes.len() {
            let Some(least) = changes[index].least_wait else { continue };
            let waits: Vec<Duration> = WAITS.into_iter().map(Duration::secs).filter(|wait| *wait > least).collect();
            let too_short = waits[..waits.len().saturating_sub(1)].partition_point(|&wait| {
                changes[index].wait = wait;
                !self.passes(&changes)
            });
            changes[index].wait = waits[too_short];
        }
        changes
    }

    fn later_release(&mut self, variant: &Variant) -> Option<String> {
        let (key, releases) = variant.guide().later_releases?;
        releases.into_iter().find(|release| {
            let overlay = entry(variant.system_key(), entry(key, scalar(release)));
            self.trial.sample(&overlay) && self.trial.confirm(&overlay).is_some()
        })
    }
}
