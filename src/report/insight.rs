//! What a sweep shows beyond its counts: its distinct failures, its distributions, and what failure depends on.

use churnsim_engine::{Duration, DurationRange};
use churnsim_scenario::{Draw, Outcome, Run};
use indexmap::IndexMap;

use super::case::VariantFacts;

/// Memory stays flat over a long sweep: distributions come from its first seeds.
const SAMPLES: usize = 10_000;
const GROUPS: usize = 20;
/// How unlikely by chance a dependence must be.
const SIGNIFICANCE: f64 = 1e-4;

#[derive(Default)]
pub struct Insight {
    /// By the failure that each run's report leads with, with numbers blanked.
    pub groups: IndexMap<String, Group>,
    /// In seconds: each measure, and how long each invariant was false when it healed.
    pub samples: IndexMap<String, Vec<f64>>,
    /// By step and range.
    pub draws: IndexMap<(String, String), Vec<Drawn>>,
    /// The same for steps in loops, with the draws of each turn apart.
    turns: IndexMap<(String, String), [Vec<Drawn>; Draw::TURNS]>,
}

/// What one run drew from a range. A step in a loop draws several times.
#[derive(Clone, Copy)]
pub struct Drawn {
    pub least: Duration,
    pub most: Duration,
    pub has_failed: bool,
}

pub struct Group {
    pub seeds: u64,
    pub first_seed: u64,
    pub first_events: u64,
    pub text: String,
    /// Whether its runs go against the expectation.
    pub is_unwanted: bool,
}

impl Insight {
    fn group(&mut self, run: &Run, variant: &VariantFacts) {
        let is_unwanted = !variant.expect.allows(run);
        let leading = variant.leading_violation(run);
        let explains_run = |name: &str| !is_unwanted || variant.expect.wants_held(name);
        let leading = leading.filter(|it| run.error.is_none() && explains_run(&it.invariant));
        let violation = leading.map(|it| format!("{}: {}", it.invariant, it.detail));
        let stuck = || run.stuck.as_ref().map(|stuck| format!("stuck in {}: {}", stuck.step, stuck.reason));
        let Some(mut text) = run.error.as_ref().map(ToString::to_string).or(violation).or_else(stuck) else { return };
        let mut key = match leading.filter(|it| !it.kind.is_empty()) {
            Some(it) => format!("{}: {}", it.invariant, it.kind),
            // The product's own error text has no kind.
            None => text.chars().filter(|letter| !letter.is_ascii_digit()).collect(),
        };
        if self.groups.len() >= GROUPS && !self.groups.contains_key(&key) {
            text = "other causes".into();
            key = is_unwanted.to_string();
        }
        let first = || Group { seeds: 0, first_seed: run.seed, first_events: run.events, text, is_unwanted };
        self.groups.entry(key).or_insert_with(first).seeds += 1;
    }

    pub fn add(&mut self, run: &Run, variant: &VariantFacts) {
        self.group(run, variant);
        let outages = run
            .violations
            .iter()
            .filter_map(|it| Some((format!("{} was false for", it.invariant), it.healed?.saturating_sub(it.since))));
        for (label, length) in run.measures.iter().map(|measure| (measure.label.clone(), measure.took)).chain(outages) {
            keep(self.samples.entry(label).or_default(), length.as_secs_f64());
        }
        let has_failed = run.outcome() != Outcome::Pass;
        for draw in &run.draws {
            let DurationRange { low, high } = draw.range;
            let key = (draw.step.clone(), format!("{low}..{high}"));
            if draw.turns.len() > 1 {
                let turns = self.turns.entry(key.clone()).or_default().iter_mut().zip(&draw.turns);
                turns.for_each(|(samples, &value)| keep(samples, Drawn { least: value, most: value, has_failed }));
            }
            keep(self.draws.entry(key).or_default(), Drawn { least: draw.least, most: draw.most, has_failed });
        }
    }

    /// A sentence for each drawn duration that bounds the failures.
    pub fn dependences(&self) -> Vec<String> {
        let sentence = |(key @ (step, range), draws): (&(String, String), &Vec<Drawn>)| {
            let of_turn = |(index, turn): (usize, &Vec<Drawn>)| {
                let bounds = bounds(turn).filter(|_| turn.len() == draws.len())?;
                Some(format!("{bounds} in turn {}", index + 1))
            };
            let drawn = match self.turns.get(key) {
                None => bounds(draws)?,
                Some(turns) => {
                    let by_turn =
                        turns.iter().enumerate().filter_map(of_turn).reduce(|one, next| format!("{one}, and {next}"));
                    by_turn.or_else(|| Some(format!("{} in some turn", bounds(draws)?)))?
                }
            };
            Some(format!("fails only when step {step} draws {drawn} from {range}"))
        };
        self.draws.iter().filter_map(sentence).collect()
    }
}

fn keep<T>(samples: &mut Vec<T>, sample: T) {
    samples.extend((samples.len() < SAMPLES).then_some(sample));
}

/// The range that holds all failures, as far as chance would not leave so many passes outside it.
fn bounds(draws: &[Drawn]) -> Option<String> {
    let failed = || draws.iter().filter(|drawn| drawn.has_failed);
    // Every failing run has drawn at least `least` once, and at most `most` once.
    let least = failed().map(|drawn| drawn.most).min()?;
    let most = failed().map(|drawn| drawn.least).max()?;
    let passes = draws.len() - failed().count();
    let is_telling = |outside: usize| {
        (0..outside).map(|taken| (passes - taken) as f64 / (draws.len() - taken) as f64).product::<f64>() < SIGNIFICANCE
    };
    let shorter = draws.iter().filter(|drawn| drawn.most < least).count();
    let longer = draws.iter().filter(|drawn| drawn.least > most).count();
    let unit = if most >= Duration::secs(10) { Duration::secs(1) } else { Duration::millis(10) };
    let above = is_telling(shorter).then(|| format!("at least {}", least.floor_to(unit)));
    let below = is_telling(longer).then(|| format!("less than {}", most.floor_to(unit) + unit));
    above.into_iter().chain(below).reduce(|above, below| format!("{above} and {below}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_given_only_if_chance_cannot_explain_it() {
        let bounds = |count: u64, fails: fn(u64) -> bool| {
            let drawn = |at| Drawn { least: Duration::secs(at), most: Duration::secs(at), has_failed: fails(at) };
            bounds(&(0..count).map(drawn).collect::<Vec<_>>())
        };
        assert_eq!(bounds(100, |at| at < 14).as_deref(), Some("less than 14s"));
        assert_eq!(bounds(100, |at| (30..70).contains(&at)).as_deref(), Some("at least 30s and less than 1m10s"));
        assert_eq!(
            [bounds(100, |at| at % 3 == 1), bounds(100, |at| at == 5), bounds(6, |at| at < 3), bounds(100, |_| true)],
            [const { None }; 4]
        );
    }
}
