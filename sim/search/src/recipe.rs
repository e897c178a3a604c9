//! The choices that make one procedure.

use churnsim_engine::{Duration, Rng};

use super::space::Space;

/// The bounds of the pause between two moves, each as likely as the others.
const GAPS: [Duration; 8] = [
    Duration::ZERO,
    Duration::ZERO,
    Duration::ZERO,
    Duration::secs(5),
    Duration::secs(30),
    Duration::mins(5),
    Duration::hours(2),
    Duration::days(4),
];
/// Runs get seeds below this, which read well in a finding.
const SEEDS: u64 = 10_000;

/// One move of a procedure.
pub struct Turn {
    /// An index into the space's moves, and one into its targets.
    pub action: usize,
    pub target: usize,
    /// The pause before it.
    pub gap: Duration,
    /// The seed of the move's own choices and durations.
    pub seed: u64,
}

pub struct Recipe {
    pub turns: Vec<Turn>,
    /// The seed of the run.
    pub seed: u64,
}

impl Turn {
    /// `actions` must not be empty.
    fn draw(space: &Space, actions: &[usize], rng: &mut Rng) -> Self {
        let weighted = actions.iter().map(|&action| (u64::from(space.moves[action].weight), action));
        let action = rng.pick_weighted(weighted).expect("every move has a weight");
        Self { action, target: target(space, action, rng), gap: gap(rng), seed: rng.bits() }
    }
}

fn target(space: &Space, action: usize, rng: &mut Rng) -> usize {
    let fits = |target: &usize| space.targets[*target].role == space.moves[action].role;
    let fitting: Vec<usize> = (0..space.targets.len()).filter(fits).collect();
    *rng.pick(&fitting).expect("the space has only moves with a target")
}

fn gap(rng: &mut Rng) -> Duration {
    let bound = GAPS[rng.index(GAPS.len())];
    rng.up_to(bound).floor_to(Duration::millis(100))
}

impl Recipe {
    pub fn draw(space: &Space, rng: &mut Rng) -> Self {
        // A run with few kinds of move repeats and combines them, which one with all kinds seldom does.
        let mut actions: Vec<usize> = (0..space.moves.len()).filter(|_| rng.below(2) == 0).collect();
        if actions.is_empty() {
            actions.extend(0..space.moves.len());
        }
        let length = *space.length.start() + rng.index(space.length.clone().count());
        Self { turns: (0..length).map(|_| Turn::draw(space, &actions, rng)).collect(), seed: rng.below(SEEDS) }
    }
}
