//! Runs generated procedures in batches, and sorts their failures into findings.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};
use std::ops::ControlFlow;

use churnsim_engine::Rng;
use churnsim_scenario::{Error, Errors, Run, RunError, Value, Variant, in_order};

use super::findings::{Finding, FindingSet};
use super::recipe::Recipe;
use super::tree::{entry, node, scalar};
use super::{Bench, Draft, Effort, Space, Specimen, Symptom, generate};

/// The procedures that are judged against one state of the findings. It is the same on any number of threads.
const BATCH: u64 = 64;

/// A generated procedure and its run, unless it is no valid scenario.
pub struct Trial {
    /// From 1.
    number: u64,
    draft: Draft,
    run: Result<Run, Errors>,
    pace: Pace,
}

enum Pace {
    Full,
    /// It never came to rest, and was repeated without its long waits.
    Hurried,
    /// It never came to rest, and had shown only these findings when it was cut short.
    Abandoned(BTreeSet<usize>),
}

/// What a trial showed that no earlier one did.
pub enum News<'a> {
    Finding(&'a Finding),
    /// The first run that met a limit, or the first that met a fault of churnsim's own.
    Error(&'a Draft, &'a Run, &'a RunError),
}

/// How the runs ended.
#[derive(Default)]
pub struct Counts {
    pub runs: u64,
    pub violated: u64,
    pub stuck: u64,
    pub errors: u64,
    pub invalid: u64,
    pub restless: u64,
}

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    space: &'a Space,
    start: Draft,
    seed: u64,
    /// The one invariant that counts, if not all do.
    wanted: Option<String>,
    told_errors: Vec<Discriminant<RunError>>,
    pub findings: FindingSet,
    pub counts: Counts,
    /// What was wrong with the first procedure that was no valid scenario.
    pub first_invalid: Option<Errors>,
}

impl<'a> Search<'a> {
    /// It is refused if `start` gets stuck, as no move would ever run and the result would look clean.
    pub fn new(bench: &'a Bench<'a>, space: &'a Space, start: Draft, seed: u64) -> Result<Self, Errors> {
        let plan = bench.plan(&start)?;
        let stuck_runs = (0..3).map(|seed| plan.run(seed, &bench.options).stuck).collect::<Option<Vec<_>>>();
        if let Some(stuck) = stuck_runs.iter().flatten().next() {
            let message = format!("the scenario gets stuck before any move, at {}: {}", stuck.step, stuck.reason);
            return Err(Error::new(message).into());
        }
        Ok(Self {
            bench,
            space,
            start,
            seed,
            wanted: None,
            told_errors: Vec::new(),
            findings: FindingSet::default(),
            counts: Counts::default(),
            first_invalid: None,
        })
    }

    /// Passes over the violations of all other invariants, and ends the search at its first finding.
    pub fn look_only_for(&mut self, invariant: &str) -> Result<(), Errors> {
        let mut tree = self.start.tree();
        tree.merge(&entry("expect", entry("violates", node(Value::List(vec![scalar(invariant)])))));
        self.bench.systems.variant(Variant::BASE, &tree)?;
        self.wanted = Some(invariant.to_owned());
        Ok(())
    }

    pub fn has_what_it_wants(&self) -> bool {
        self.wanted.is_some() && !self.findings.all.is_empty()
    }

    /// Runs the next batch, of at most `most` procedures. `after_each` can end it early.
    pub fn batch(&self, most: u64, mut after_each: impl FnMut() -> ControlFlow<()>) -> Vec<Trial> {
        let numbers = self.counts.runs + 1..=self.counts.runs + most.min(BATCH);
        let mut trials = Vec::new();
        let keep = |trial| {
            trials.push(trial);
            after_each()
        };
        let _ = in_order(numbers, self.bench.threads, |number| self.trial(number), keep);
        trials
    }

    fn trial(&self, number: u64) -> Trial {
        let mut recipe = Recipe::draw(self.space, &mut Rng::new(self.seed, "explore", [number, 0]));
        // A fault that needs only one move is best met first without any other.
        if number <= BATCH {
            recipe.turns.truncate(*self.space.length.start());
        }
        let bench = self.bench;
        let mut draft = generate::procedure(self.space, &self.start, &recipe);
        let mut is_cut = false;
        let mut run = bench.plan(&draft).map(|plan| {
            let options = bench.thrifty_options(&plan, 0);
            let run = plan.run(recipe.seed, &options);
            is_cut = run.error.is_some() && options.max_events.is_some_and(|most| run.events >= most);
            run
        });
        let pace = match run.as_ref().ok().filter(|_| is_cut) {
            None => Pace::Full,
            Some(cut) => {
                let explain = |symptom| self.findings.explanation(&draft, cut, &symptom);
                let known: Option<BTreeSet<usize>> = self.symptoms(cut).into_iter().map(explain).collect();
                known.filter(|known| !known.is_empty()).map_or(Pace::Hurried, Pace::Abandoned)
            }
        };
        if matches!(pace, Pace::Hurried) {
            draft = draft.hurried();
            run = bench.plan(&draft).map(|plan| plan.run(recipe.seed, &bench.options));
        }
        Trial { number, draft, run, pace }
    }

    /// A stuck run never brings back what it stopped, so what breaks afterwards is no finding.
    fn symptoms(&self, run: &Run) -> Vec<Symptom> {
        let broken = run.violations.iter().filter(|it| run.stuck.as_ref().is_none_or(|stuck| it.at <= stuck.at));
        broken.filter(|it| self.wanted.as_ref().is_none_or(|name| *name == it.invariant)).map(Symptom::of).collect()
    }

    /// Counts a batch, and shrinks each of its violations that no finding explains.
    pub fn record<E>(&mut self, mut trials: Vec<Trial>, mut tell: impl FnMut(News) -> Result<(), E>) -> Result<(), E> {
        for Trial { run, pace, .. } in &trials {
            self.counts.runs += 1;
            self.counts.restless += u64::from(!matches!(pace, Pace::Full));
            if let Ok(run) = run {
                self.findings.branches.note(&run.coverage, run.violations.is_empty());
            }
        }
        // A short procedure shrinks sooner, and further.
        trials.sort_by_key(|trial| trial.draft.steps.len());
        for Trial { number, draft, run, pace, .. } in trials {
            let run = match run {
                Ok(run) => run,
                Err(errors) => {
                    self.counts.invalid += 1;
                    self.first_invalid.get_or_insert(errors);
                    continue;
                }
            };
            let shown = match (pace, &run.error) {
                (Pace::Abandoned(known), _) => known,
                (_, None) => self.classify(number, &draft, &run, &mut tell)?,
                (_, Some(error)) => {
                    self.counts.errors += 1;
                    if !self.told_errors.contains(&discriminant(error)) {
                        self.told_errors.push(discriminant(error));
                        tell(News::Error(&draft, &run, error))?;
                    }
                    continue;
                }
            };
            self.counts.violated += u64::from(!shown.is_empty());
            self.counts.stuck += u64::from(shown.is_empty() && run.stuck.is_some());
            for index in shown {
                let finding = &mut self.findings.all[index];
                (finding.runs, finding.first_run) = (finding.runs + 1, finding.first_run.min(number));
            }
        }
        Ok(())
    }

    /// The findings that a run shows, of which some may be new.
    fn classify<E>(
        &mut self,
        number: u64,
        draft: &Draft,
        run: &Run,
        tell: &mut impl FnMut(News) -> Result<(), E>,
    ) -> Result<BTreeSet<usize>, E> {
        let mut shown = BTreeSet::new();
        for symptom in self.symptoms(run) {
            let known = self.findings.explanation(draft, run, &symptom).or(self.has_what_it_wants().then_some(0));
            // A run's later violations mostly follow from its first, so they count only if the symptom is new.
            if known.is_some() || !shown.is_empty() && self.findings.has_symptom(&symptom) {
                shown.extend(known);
                continue;
            }
            let small = Specimen { draft: draft.clone(), run: run.clone(), symptom }.shrunk(self.bench, Effort::Quick);
            let known = self.findings.explanation(&small.draft, &small.run, &small.symptom);
            let index = known.unwrap_or_else(|| self.findings.add(small, number));
            if known.is_none() {
                tell(News::Finding(&self.findings.all[index]))?;
            }
            shown.insert(index);
        }
        Ok(shown)
    }
}
