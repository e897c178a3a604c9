//! Runs generated procedures, and sorts their failures into findings.

use std::ops::Range;
use std::sync::Mutex;

use churnsim_engine::Rng;
use churnsim_scenario::{Error, Errors, Run, RunError, Value, Variant};

use super::tree::{entry, node, scalar};
use super::{Bench, Draft, Effort, Space, Specimen, Symptom, generate};

/// The most causes that are told apart for one symptom. Each costs a shrink.
const CAUSES_PER_SYMPTOM: usize = 3;

/// One distinct failure. Its cause is taken to be the verbs that shrinking could not remove.
pub struct Finding {
    pub specimen: Specimen,
    /// The number of the run that showed it first, from 1.
    pub first_run: u64,
    /// How many runs showed it.
    pub runs: u64,
}

/// A generated procedure and its run, unless it is no valid scenario.
pub struct Trial {
    draft: Draft,
    run: Result<Run, Errors>,
    is_hurried: bool,
}

/// What a trial showed that no earlier one did.
pub enum News<'a> {
    Finding(&'a Finding),
    /// The first run that could not be finished.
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
    /// The runs that never came to rest, and were repeated without their long waits.
    pub hurried: u64,
}

pub struct Search<'a> {
    bench: &'a Bench<'a>,
    space: &'a Space,
    start: Draft,
    seed: u64,
    /// The one invariant that counts, if not all do.
    wanted: Option<String>,
    pub findings: Vec<Finding>,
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
        let (findings, counts) = Default::default();
        Ok(Self { bench, space, start, seed, wanted: None, findings, counts, first_invalid: None })
    }

    /// Passes over the violations of all other invariants.
    pub fn look_only_for(&mut self, invariant: &str) -> Result<(), Errors> {
        let mut tree = self.start.tree();
        tree.merge(&entry("expect", entry("violates", node(Value::List(vec![scalar(invariant)])))));
        self.bench.systems.variant(Variant::BASE, &tree)?;
        self.wanted = Some(invariant.to_owned());
        Ok(())
    }

    /// Runs the procedures of these numbers, each of which depends on only its number and the search's seed.
    pub fn trials(&self, numbers: Range<u64>) -> Vec<Trial> {
        let (numbers, done) = (Mutex::new(numbers), Mutex::new(Vec::new()));
        let next = || numbers.lock().expect("no thread panics with the lock").next();
        let work = || {
            while let Some(number) = next() {
                let trial = self.trial(number);
                done.lock().expect("no thread panics with the lock").push((number, trial));
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..self.bench.threads {
                std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, work).expect("a thread can start");
            }
        });
        let mut done = done.into_inner().expect("no thread panics with the lock");
        done.sort_by_key(|(number, _)| *number);
        done.into_iter().map(|(_, trial)| trial).collect()
    }

    fn trial(&self, number: u64) -> Trial {
        let mut rng = Rng::new(self.seed, "explore", [number, 0]);
        let draft = generate::procedure(self.space, &self.start, &mut rng);
        let (bench, seed) = (self.bench, rng.below(10_000));
        let run = bench.plan(&draft).map(|plan| plan.run(seed, &bench.thrifty_options(&plan, 0)));
        if !run.as_ref().is_ok_and(|run| matches!(run.error, Some(RunError::Limit(_)))) {
            return Trial { draft, run, is_hurried: false };
        }
        let draft = draft.hurried();
        let run = bench.plan(&draft).map(|plan| plan.run(seed, &bench.options));
        Trial { draft, run, is_hurried: true }
    }

    /// Counts the next trial, and shrinks each of its violations that no finding explains.
    pub fn record<E>(&mut self, trial: Trial, mut tell: impl FnMut(News) -> Result<(), E>) -> Result<(), E> {
        self.counts.runs += 1;
        self.counts.hurried += u64::from(trial.is_hurried);
        let (draft, run) = match trial.run {
            Ok(run) => (trial.draft, run),
            Err(errors) => {
                self.counts.invalid += 1;
                self.first_invalid.get_or_insert(errors);
                return Ok(());
            }
        };
        if let Some(error) = &run.error {
            self.counts.errors += 1;
            return if self.counts.errors == 1 { tell(News::Error(&draft, &run, error)) } else { Ok(()) };
        }
        // A stuck run never brings back what it stopped, so what breaks afterwards is no finding.
        let broken = run.violations.iter().filter(|it| run.stuck.as_ref().is_none_or(|stuck| it.at <= stuck.at));
        let is_wanted = |symptom: &Symptom| self.wanted.as_ref().is_none_or(|name| *name == symptom.invariant);
        let symptoms: Vec<Symptom> = broken.map(Symptom::of).filter(is_wanted).collect();
        let mut shown = std::collections::BTreeSet::new();
        for symptom in symptoms {
            // A run's later violations mostly follow from its first, so they count only if the symptom is new.
            let is_old = |it: &Finding| symptom.find_in(&it.specimen.run).is_some();
            if let Some(known) = self.explanation(&draft, &symptom) {
                shown.insert(known);
            } else if shown.is_empty() || !self.findings.iter().any(is_old) {
                let specimen = Specimen { draft: draft.clone(), run: run.clone(), symptom };
                let specimen = specimen.shrunk(self.bench, Effort::Quick);
                let finding = Finding { specimen, first_run: self.counts.runs, runs: 0 };
                tell(News::Finding(&finding))?;
                shown.insert(self.findings.len());
                self.findings.push(finding);
            }
        }
        self.counts.violated += u64::from(!shown.is_empty());
        self.counts.stuck += u64::from(shown.is_empty() && run.stuck.is_some());
        shown.into_iter().for_each(|index| self.findings[index].runs += 1);
        Ok(())
    }

    /// The finding that has the symptom, and whose verbs the draft has too.
    fn explanation(&self, draft: &Draft, symptom: &Symptom) -> Option<usize> {
        let specimen = |index: usize| &self.findings[index].specimen;
        let alike: Vec<usize> =
            (0..self.findings.len()).filter(|&index| symptom.find_in(&specimen(index).run).is_some()).collect();
        let verbs = draft.verbs();
        let same_cause = alike.iter().find(|&&index| specimen(index).draft.verbs().is_subset(&verbs));
        same_cause.or(alike.first().filter(|_| alike.len() >= CAUSES_PER_SYMPTOM)).copied()
    }
}
