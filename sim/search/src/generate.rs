//! Writes out the procedure that a recipe stands for.

use churnsim_engine::{Duration, Rng};
use churnsim_scenario::{Node, Target};

use super::draft::{Care, Draft, Part, Step};
use super::recipe::Recipe;
use super::space::{Move, Space, Template};
use super::tree::{entry, map_scalars, scalar};

struct Generator {
    draft: Draft,
    /// The parts that the next step belongs to.
    open_parts: Vec<Part>,
    last_part: Part,
}

/// What fills in one move.
struct Filling<'a> {
    target: &'a Target,
    rng: Rng,
}

/// The steps of `start`, and then some moves. Every choice is made here, so the result has no range and no `one_of`.
pub fn procedure(space: &Space, start: &Draft, recipe: &Recipe) -> Draft {
    let draft = Draft { care: space.care, ..start.clone() };
    let mut generator = Generator { draft, open_parts: Vec::new(), last_part: Part(0) };
    let mut retired = Vec::new();
    for turn in &recipe.turns {
        let chosen = &space.moves[turn.action];
        let target = &space.targets[turn.target];
        if retired.contains(&turn.target) {
            continue;
        }
        retired.extend(chosen.retires.then_some(turn.target));
        if turn.gap > Duration::ZERO && !generator.draft.steps.is_empty() {
            generator.in_new_part(|generator| generator.push(Some(entry("wait", scalar(turn.gap))), false));
        }
        let rng = Rng::new(turn.seed, "move", [0, 0]);
        generator.in_new_part(|generator| generator.add_move(chosen, &mut Filling { target, rng }));
    }
    generator.draft
}

impl Generator {
    fn in_new_part(&mut self, add: impl FnOnce(&mut Self)) {
        self.last_part.0 += 1;
        self.open_parts.push(self.last_part);
        add(self);
        self.open_parts.pop();
    }

    fn push(&mut self, node: Option<Node>, is_guard: bool) {
        self.draft.steps.extend(node.map(|node| Step { node, parts: self.open_parts.clone(), is_guard }));
    }

    fn add_move(&mut self, chosen: &Move, filling: &mut Filling) {
        if let Some(guard) = &chosen.guard
            && (self.draft.care == Care::Careful || filling.rng.below(2) == 0)
        {
            self.push(filling.fill(guard), true);
        }
        self.add_steps(&chosen.steps, filling);
    }

    fn add_steps(&mut self, templates: &[Template], filling: &mut Filling) {
        for template in templates {
            match template {
                Template::Step(step) => self.push(filling.fill(step), false),
                Template::Maybe(_) if filling.rng.below(2) == 0 => {}
                Template::Maybe(steps) => self.in_new_part(|generator| generator.add_steps(steps, filling)),
                Template::OneOf(branches) => self.add_steps(&branches[filling.rng.index(branches.len())], filling),
            }
        }
    }
}

impl Filling<'_> {
    /// Fills in the placeholders, chooses among `a|b` and draws from ranges. A value that ends up empty is left out.
    fn fill(&mut self, step: &Node) -> Option<Node> {
        let mut words: Vec<_> = self.target.words.iter().collect();
        words.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        map_scalars(step, &mut |value| {
            let text = words.iter().fold(value.key().to_owned(), |text, (word, meaning)| text.replace(word, meaning));
            let choices: Vec<&str> = if text.contains(' ') { vec![&text] } else { text.split('|').collect() };
            let choice = choices[self.rng.index(choices.len())];
            match scalar(choice).duration_range() {
                Ok(range) if range.low < range.high => {
                    Some(scalar(self.rng.within(range).floor_to(Duration::millis(100)).max(range.low)))
                }
                _ if choice == value.key() => Some(value.clone()),
                _ => (!choice.is_empty()).then(|| scalar(choice)),
            }
        })
    }
}
