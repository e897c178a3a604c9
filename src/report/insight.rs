//! What a sweep shows beyond its counts: its distinct failures, its distributions, and what failure depends on.

use churnsim_engine::{Duration, DurationRange};
use churnsim_scenario::{Outcome, Run};
use indexmap::IndexMap;

/// Memory stays flat over a long sweep: distributions come from its first seeds.
const SAMPLES: usize = 10_000;
const GROUPS: usize = 20;
/// How unlikely by chance a dependence must be.
const SIGNIFICANCE: f64 = 1e-4;

#[derive(Default)]
pub struct Insight {
    /// By what went wrong first, with numbers blanked.
    pub groups: IndexMap<String, Group>,
    /// In seconds: each measure, and how long each invariant was false when it healed.
    pub samples: IndexMap<String, Vec<f64>>,
    /// By step and range: each value drawn, and whether its run failed.
    pub draws: IndexMap<(String, String), Vec<(Duration, bool)>>,
}

pub struct Group {
    pub seeds: u64,
    pub first_seed: u64,
    pub first_events: u64,
    pub text: String,
}

impl Insight {
    pub fn add(&mut self, run: &Run) {
        let violation = run.violations.first().map(|first| format!("{}: {}", first.invariant, first.detail));
        let stuck = || run.stuck.as_ref().map(|stuck| format!("stuck in {}: {}", stuck.step, stuck.reason));
        if let Some(text) = run.error.as_ref().map(ToString::to_string).or(violation).or_else(stuck) {
            let key: String = text.chars().filter(|letter| !letter.is_ascii_digit()).collect();
            let (key, text) = if self.groups.len() < GROUPS || self.groups.contains_key(&key) {
                (key, text)
            } else {
                (String::new(), "other causes".into())
            };
            self.groups
                .entry(key)
                .or_insert(Group { seeds: 0, first_seed: run.seed, first_events: run.events, text })
                .seeds += 1;
        }
        let outages = run
            .violations
            .iter()
            .filter_map(|it| Some((format!("{} was false for", it.invariant), it.healed?.saturating_sub(it.since))));
        for (label, length) in run.measures.iter().map(|measure| (measure.label.clone(), measure.took)).chain(outages) {
            keep(self.samples.entry(label).or_default(), length.as_secs_f64());
        }
        for draw in &run.draws {
            let DurationRange { low, high } = draw.range;
            keep(
                self.draws.entry((draw.step.clone(), format!("{low}..{high}"))).or_default(),
                (draw.value, run.outcome() != Outcome::Pass),
            );
        }
    }

    /// A sentence for each drawn duration that bounds the failures.
    pub fn dependences(&self) -> Vec<String> {
        let sentences = self.draws.iter().filter_map(|((step, range), draws)| {
            Some(format!("fails only when step {step} draws {} from {range}", bounds(draws)?))
        });
        sentences.collect()
    }
}

fn keep<T>(samples: &mut Vec<T>, sample: T) {
    samples.extend((samples.len() < SAMPLES).then_some(sample));
}

/// The range that holds all failures, as far as chance would not leave so many passes outside it.
fn bounds(draws: &[(Duration, bool)]) -> Option<String> {
    let failed = || draws.iter().filter(|(_, failed)| *failed).map(|(value, _)| *value);
    let (least, most, passes) = (failed().min()?, failed().max()?, draws.len() - failed().count());
    let is_telling = |outside: usize| {
        (0..outside).map(|taken| (passes - taken) as f64 / (draws.len() - taken) as f64).product::<f64>() < SIGNIFICANCE
    };
    let count = |is_outside: &dyn Fn(Duration) -> bool| draws.iter().filter(|(value, _)| is_outside(*value)).count();
    let unit = if most >= Duration::secs(10) { Duration::secs(1) } else { Duration::millis(10) };
    let above = is_telling(count(&|value| value < least)).then(|| format!("at least {}", least.floor_to(unit)));
    let below = is_telling(count(&|value| value > most)).then(|| format!("less than {}", most.floor_to(unit) + unit));
    above.into_iter().chain(below).reduce(|above, below| format!("{above} and {below}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_is_given_only_if_chance_cannot_explain_it() {
        let bounds = |count: u64, fails: fn(u64) -> bool| {
            bounds(&(0..count).map(|at| (Duration::secs(at), fails(at))).collect::<Vec<_>>())
        };
        assert_eq!(bounds(100, |at| at < 14).as_deref(), Some("less than 14s"));
        assert_eq!(bounds(100, |at| (30..70).contains(&at)).as_deref(), Some("at least 30s and less than 1m10s"));
        assert_eq!(
            [bounds(100, |at| at % 3 == 1), bounds(100, |at| at == 5), bounds(6, |at| at < 3), bounds(100, |_| true)],
            [const { None }; 4]
        );
    }
}
