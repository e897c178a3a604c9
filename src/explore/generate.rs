//! Draws one procedure.

use churnsim_engine::{Duration, DurationRange, Rng};
use churnsim_scenario::{Node, Target};

use super::draft::{Care, Draft, Part, Step};
use super::space::{Move, Space, Template};
use super::tree::{entry, map_scalars, scalar};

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

struct Generator<'a> {
    rng: &'a mut Rng,
    draft: Draft,
    /// The parts that the next step belongs to.
    open_parts: Vec<Part>,
    last_part: Part,
}

/// The steps of `start`, and then some moves. Every choice is made here, so the result has no range and no `one_of`.
pub fn procedure(space: &Space, start: &Draft, rng: &mut Rng) -> Draft {
    // A run with few kinds of move repeats and combines them, which one with all kinds seldom does.
    let mut moves: Vec<&Move> = space.moves.iter().filter(|_| rng.below(2) == 0).collect();
    if moves.is_empty() {
        moves.extend(&space.moves);
    }
    let mut targets: Vec<&Target> = space.targets.iter().collect();
    let length = u64::from(*space.length.start()) + rng.below(space.length.clone().count() as u64);
    let draft = Draft { care: space.care, ..start.clone() };
    let mut generator = Generator { rng, draft, open_parts: Vec::new(), last_part: Part(0) };
    for _ in 0..length {
        moves.retain(|it| targets.iter().any(|target| target.role == it.role));
        let Some(chosen) = generator.weighted(&moves) else { break };
        let fitting: Vec<usize> = (0..targets.len()).filter(|&at| targets[at].role == chosen.role).collect();
        let at = fitting[generator.rng.index(fitting.len())];
        let target = if chosen.retires { targets.remove(at) } else { targets[at] };
        generator.add_gap();
        generator.in_new_part(|generator| generator.add_move(chosen, target));
    }
    generator.draft
}

impl Generator<'_> {
    fn weighted<'m>(&mut self, moves: &[&'m Move]) -> Option<&'m Move> {
        let (ticket, mut passed) = (self.rng.below(moves.iter().map(|it| u64::from(it.weight)).sum()), 0);
        moves.iter().copied().find(|it| {
            passed += u64::from(it.weight);
            ticket < passed
        })
    }

    fn in_new_part(&mut self, add: impl FnOnce(&mut Self)) {
        self.last_part.0 += 1;
        self.open_parts.push(self.last_part);
        add(self);
        self.open_parts.pop();
    }

    fn push(&mut self, node: Option<Node>, is_guard: bool) {
        self.draft.steps.extend(node.map(|node| Step { node, parts: self.open_parts.clone(), is_guard }));
    }

    fn add_gap(&mut self) {
        let high = GAPS[self.rng.index(GAPS.len())];
        let gap = self.duration(DurationRange { low: Duration::ZERO, high });
        if gap > Duration::ZERO && !self.draft.steps.is_empty() {
            self.in_new_part(|generator| generator.push(Some(entry("wait", scalar(gap))), false));
        }
    }

    fn add_move(&mut self, chosen: &Move, target: &Target) {
        if let Some(guard) = &chosen.guard
            && (self.draft.care == Care::Careful || self.rng.below(2) == 0)
        {
            let guard = self.fill(guard, target);
            self.push(guard, true);
        }
        self.add_steps(&chosen.steps, target);
    }

    fn add_steps(&mut self, templates: &[Template], target: &Target) {
        for template in templates {
            match template {
                Template::Step(step) => {
                    let step = self.fill(step, target);
                    self.push(step, false);
                }
                Template::Maybe(_) if self.rng.below(2) == 0 => {}
                Template::Maybe(steps) => self.in_new_part(|generator| generator.add_steps(steps, target)),
                Template::OneOf(branches) => {
                    let branch = &branches[self.rng.index(branches.len())];
                    self.add_steps(branch, target);
                }
            }
        }
    }

    /// Chooses among `a|b`, fills in the placeholders and draws from ranges. A value that ends up empty is left out.
    fn fill(&mut self, step: &Node, target: &Target) -> Option<Node> {
        let mut words: Vec<_> = target.words.iter().collect();
        words.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        map_scalars(step, &mut |value| {
            let text = value.key();
            let choices: Vec<&str> = if text.contains(' ') { vec![text] } else { text.split('|').collect() };
            let choice = choices[self.rng.index(choices.len())].to_owned();
            let filled = words.iter().fold(choice, |text, (word, meaning)| text.replace(word, meaning));
            match scalar(&filled).duration_range() {
                Ok(range) if range.low < range.high => Some(scalar(self.duration(range))),
                _ if filled == text => Some(value.clone()),
                _ => (!filled.is_empty()).then(|| scalar(filled)),
            }
        })
    }

    fn duration(&mut self, range: DurationRange) -> Duration {
        self.rng.within(range).floor_to(Duration::millis(100)).max(range.low)
    }
}
