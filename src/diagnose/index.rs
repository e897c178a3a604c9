//! What the library's scenarios log: each failure, and the runs that pass.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use churnsim_engine::Level;
use churnsim_scenario::{Entry, Expect, Options, Outcome, Run, Scenario, Source, Systems, Variant, in_order};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::words::pattern;

/// So many runs of each variant count, of at most so many seeds.
const RUNS: usize = 3;
const MOST_SEEDS: usize = 30;
/// The passing runs of these are the healthy ones. Other passing runs may be close calls.
const ROUTINES: [&str; 5] = ["runbooks", "cold-restart", "grow", "rolling-", "sealed-joiner"];
/// A real log may have a line so many times as often as any healthy run, and still be healthy.
const MARGIN: u32 = 2;
/// These folders hold experiments that check the models.
const EXPERIMENTS: [&str; 3] = ["recorded/", "cross-check/", "rules/"];
const EXPERIMENT_PRIOR: f64 = 0.9;
const FIRST_BOOT: &str =
    "{ begin: stopped, aftermath: false, steps: [for_each: { node: all, as: it, steps: [start: it, wait: 10s] }] }";
const LONGEST_EXAMPLE: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub(super) lines: Vec<Line>,
    pub(super) failures: Vec<Failure>,
}

/// A kind of log line.
#[derive(Serialize, Deserialize)]
pub struct Line {
    pub system: String,
    pub words: String,
    pub example: String,
    pub is_warning: bool,
    /// How often a healthy run has it at most.
    healthy: u32,
    /// How many files have a failure with it.
    pub files: u32,
}

/// A variant that is expected to fail.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    pub name: String,
    pub path: String,
    pub variant: String,
    pub system: String,
    /// What was simulated.
    pub release: String,
    pub source: Option<String>,
    pub description: Option<String>,
    /// The worst violation of its first run.
    pub harm: String,
    /// The variants of its file that avoid the failure, each with how it differs.
    pub ways_out: Vec<String>,
    /// How often a run has each line that most of its runs have.
    pub(super) lines: BTreeMap<usize, u32>,
}

/// How often a run has each pattern, with its first line and that one's level.
type Log = IndexMap<String, (u32, String, Level)>;

impl Failure {
    /// Of two failures that fit alike, the one with a story and a way out comes first.
    pub(super) fn prior(&self) -> f64 {
        if EXPERIMENTS.iter().any(|folder| self.path.contains(folder)) { EXPERIMENT_PRIOR } else { 1.0 }
    }
}

impl Line {
    pub fn is_unusual(&self, count: u32) -> bool {
        count > MARGIN * self.healthy
    }
}

fn is_routine(scenario: &Scenario) -> bool {
    ROUTINES.iter().any(|word| scenario.path.contains(word))
}

fn wanted_harms(variant: &Variant) -> &[String] {
    if let Expect::Named { violates, .. } = variant.expect() { violates } else { &[] }
}

fn log(run: &Run) -> Log {
    let hosts = run.waypoints.iter().flat_map(|waypoint| &waypoint.hosts);
    let names = BTreeSet::from_iter(hosts.map(|host| host.identity[0].clone()));
    let mut log = Log::new();
    for moment in &run.trace {
        if let Entry::Log { level, text, .. } = &moment.entry {
            log.entry(pattern(text, &names))
                .or_insert_with(|| (0, text.chars().take(LONGEST_EXAMPLE).collect(), *level))
                .0 += 1;
        }
    }
    log.retain(|words, _| words.contains(' '));
    log
}

/// The first runs that do as the variant expects.
fn typical_runs(variant: &Variant) -> Vec<Run> {
    let wanted = wanted_harms(variant);
    let is_typical = |&seed: &u64| {
        let run = variant.run(seed, &Options::default());
        if wanted.is_empty() {
            run.outcome() == Outcome::Pass
        } else {
            wanted.iter().any(|name| run.violation(name).is_some())
        }
    };
    let seeds = variant.seeds.clone().take(MOST_SEEDS).filter(is_typical).take(RUNS);
    seeds.map(|seed| variant.run(seed, &Options { trace: true, waypoints: true, ..Options::default() })).collect()
}

/// The variant's system at its very first start, which no other run's log has.
fn first_boot(systems: &Systems, variant: &Variant) -> Option<Variant> {
    let mut tree = variant.tree.clone();
    ["expect", "invariants", "budget"].into_iter().for_each(|key| drop(tree.remove(key)));
    tree.merge(&Source::new("", FIRST_BOOT).document().ok()?);
    systems.variant(Variant::BASE, &tree).ok()
}

fn ways_out(scenario: &Scenario, failing: &Variant) -> Vec<String> {
    let avoids = |other: &&Variant| wanted_harms(failing).iter().any(|name| other.expect().wants_held(name));
    let way = |other: &Variant| {
        let own =
            |key| other.tree.get(key).filter(|it| failing.tree.get(key).is_none_or(|old| old.digest() != it.digest()));
        let release = Some(other.summary()).filter(|summary| *summary != failing.summary());
        let how = own("description")
            .map(|it| it.key().to_owned())
            .or(release)
            .or(own("steps").map(|steps| format!("the steps {steps}")));
        let how = how.or(own(other.system_key()).map(ToString::to_string)).unwrap_or_default();
        format!("{}: {how}", other.name)
    };
    scenario.variants.iter().filter(avoids).map(way).collect()
}

impl Index {
    /// That of `scenarios`. A test keeps the file in step with them.
    pub fn built_in() -> Self {
        serde_json::from_str(include_str!("index.json")).expect("the index is valid")
    }

    pub fn of(systems: &Systems, scenarios: &[Scenario], threads: usize) -> Self {
        let counts = |scenario: &Scenario, variant: &Variant| !wanted_harms(variant).is_empty() || is_routine(scenario);
        let variants = scenarios.iter().flat_map(|it| it.variants.iter().map(move |variant| (it, variant)));
        let mut index = Self { lines: Vec::new(), failures: Vec::new() };
        let work = |(scenario, variant)| (scenario, variant, typical_runs(variant));
        _ = in_order::<_, _, ()>(
            variants.filter(|(scenario, variant)| counts(scenario, variant)),
            threads,
            work,
            |(scenario, variant, runs)| {
                index.add(scenario, variant, &runs);
                ControlFlow::Continue(())
            },
        );
        for scenario in scenarios.iter().filter(|it| is_routine(it)) {
            let Some(boot) = first_boot(systems, &scenario.variants[0]) else { continue };
            index.add(scenario, &boot, &typical_runs(&boot));
        }
        index
    }

    fn kind(&mut self, system: &str, words: String, example: String, level: Level) -> usize {
        self.lines.iter().position(|line| line.system == system && line.words == words).unwrap_or_else(|| {
            let is_warning = matches!(level, Level::Warn | Level::Error);
            self.lines.push(Line { system: system.to_owned(), words, example, is_warning, healthy: 0, files: 0 });
            self.lines.len() - 1
        })
    }

    fn add(&mut self, scenario: &Scenario, variant: &Variant, runs: &[Run]) {
        let system = variant.system_key();
        let mut counts = BTreeMap::<usize, Vec<u32>>::new();
        for (words, (count, example, level)) in runs.iter().flat_map(log) {
            counts.entry(self.kind(system, words, example, level)).or_default().push(count);
        }
        let Some(worst) = runs.first().and_then(|run| variant.harms().worst(run)) else {
            for (kind, counts) in counts {
                self.lines[kind].healthy = counts.into_iter().fold(self.lines[kind].healthy, u32::max);
            }
            return;
        };
        counts.retain(|_, counts| 2 * counts.len() > runs.len());
        for kind in counts.keys() {
            let is_known = |known: &Failure| known.path == scenario.path && known.lines.contains_key(kind);
            self.lines[*kind].files += u32::from(!self.failures.iter().any(is_known));
        }
        self.failures.push(Failure {
            name: scenario.name.clone(),
            path: scenario.path.clone(),
            variant: variant.name.clone(),
            system: system.to_owned(),
            release: variant.summary(),
            source: scenario.source.clone(),
            description: variant.tree.get("description").map(|it| it.key().to_owned()),
            harm: format!("{}: {}", variant.harms().title(&worst.invariant, ""), worst.detail),
            ways_out: ways_out(scenario, variant),
            lines: counts.into_iter().map(|(kind, counts)| (kind, counts[0])).collect(),
        });
    }

    /// One line for each entry, so that a change reads well.
    pub fn to_json(&self) -> String {
        fn rows<T: Serialize>(items: &[T]) -> String {
            Vec::from_iter(items.iter().map(|item| serde_json::to_string(item).expect("it is plain data"))).join(",\n")
        }
        format!("{{\"lines\":[\n{}\n],\"failures\":[\n{}\n]}}\n", rows(&self.lines), rows(&self.failures))
    }
}
