//! Runs the scenarios of a directory, and sets each row of its recordings beside the measure of the same name.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use churnsim::scenario::{Entry, Job, Node, Options, Scenario, Source, Value, Variant, sweep};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::statistics::{Count, SIGNIFICANCE, Samples};

const SEEDS: Range<u64> = 0..100;
/// The one timing that was read from the real agents' logs, and the variant that has it.
const FROM_LOGS: [&str; 2] = ["leader_kill_first_candidate_mult5@5", "leader-kill"];

pub struct Outcome {
    pub label: String,
    pub real: Count,
    pub simulated: Count,
}

impl Outcome {
    /// Always seen needs 90% of the seeds, and never seen allows 10%. A mixed one must pass an exact test.
    pub fn is_matched(&self) -> bool {
        let Count { seen, runs } = self.simulated;
        match self.real.seen {
            0 => seen * 10 <= runs,
            always if always == self.real.runs => seen * 10 >= runs * 9,
            _ => 0 < seen && seen < runs && self.real.chance_beside(self.simulated) >= SIGNIFICANCE,
        }
    }
}

pub struct Timing {
    /// The experiment, `@`, and the number of agents.
    pub label: String,
    pub real: Samples,
    pub simulated: Samples,
}

impl Timing {
    /// The medians agree within 10% or 0.15 s.
    pub fn is_matched(&self) -> bool {
        (self.simulated.median() - self.real.median()).abs() <= (self.real.median() * 0.1).max(0.15)
    }
}

pub struct Comparison {
    pub outcomes: Vec<Outcome>,
    pub timings: Vec<Timing>,
}

#[derive(Deserialize)]
struct OutcomeRow {
    id: String,
    repeats: u32,
    observed_count: u32,
}

#[derive(Deserialize)]
struct TimingRow {
    experiment: String,
    nodes: u32,
    seconds: f64,
}

/// What the runs that could take one measure made of it.
#[derive(Default)]
struct Taken {
    count: Count,
    seconds: Vec<f64>,
}

impl Comparison {
    /// Of a directory under `scenarios`. Panics if a run ends in an error, or if no scenario measures a row.
    pub fn of(directory: &str) -> Self {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios").join(directory);
        let taken = simulate(&directory);
        let take = |label: &str| taken.get(label).unwrap_or_else(|| panic!("no scenario measures {label}"));
        let outcomes = read_table::<OutcomeRow>(directory.join("outcomes.csv")).map(|row| Outcome {
            real: Count { seen: row.observed_count, runs: row.repeats },
            simulated: take(&row.id).count,
            label: row.id,
        });
        let outcomes = outcomes.collect();
        let mut recorded = BTreeMap::<_, Vec<f64>>::new();
        for row in read_table::<TimingRow>(directory.join("timings.csv")) {
            recorded.entry((row.experiment, row.nodes)).or_default().push(row.seconds);
        }
        let timings = recorded.into_iter().map(|((experiment, nodes), real)| {
            let label = format!("{experiment}@{nodes}");
            let simulated = take(&label).seconds.clone();
            assert!(!simulated.is_empty(), "no run takes {label}");
            Timing { label, real: Samples::new(real), simulated: Samples::new(simulated) }
        });
        Self { outcomes, timings: timings.collect() }
    }
}

/// A directory may lack one of its two tables.
fn read_table<Row: DeserializeOwned>(path: PathBuf) -> impl Iterator<Item = Row> {
    let reader = path.exists().then(|| csv::Reader::from_path(path).expect("the table can be read"));
    reader.into_iter().flat_map(csv::Reader::into_deserialize).map(|row| row.expect("the row is well formed"))
}

fn simulate(directory: &Path) -> BTreeMap<String, Taken> {
    let entries = directory.read_dir().expect("the directory can be read");
    let paths = entries.map(|entry| entry.expect("the entry can be read").path());
    let files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "yaml")).map(load).collect();
    let variants = || files.iter().flat_map(|(scenario, tree)| scenario.variants.iter().map(move |it| (it, tree)));
    let jobs: Vec<Job> = variants().map(|(variant, _)| Job { variant, seeds: SEEDS }).collect();
    let labels: Vec<_> = variants().map(|(variant, tree)| measures_of(tree, variant)).collect();
    let mut taken = BTreeMap::<String, Taken>::new();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let ended = sweep(&jobs, threads, &Options::default(), |job, run| {
        if let Some(error) = &run.error {
            return ControlFlow::Break(format!("{}, seed {}: {error}", jobs[job].variant.name, run.seed));
        }
        for &label in &labels[job] {
            let Taken { count, seconds } = taken.entry(label.to_owned()).or_default();
            let before = seconds.len();
            let measures = run.measures.iter().filter(|measure| measure.label == label);
            seconds.extend(measures.map(|measure| measure.took.as_secs_f64()));
            *count = Count { seen: count.seen + u32::from(seconds.len() > before), runs: count.runs + 1 };
        }
        ControlFlow::Continue(())
    });
    assert_eq!(ended, ControlFlow::Continue(()));
    let [label, name] = FROM_LOGS;
    for (variant, _) in variants().filter(|(variant, _)| variant.name == name) {
        taken.entry(label.to_owned()).or_insert_with(|| first_candidacies(variant));
    }
    taken
}

/// The times from each `kill` to the next server that stands.
fn first_candidacies(variant: &Variant) -> Taken {
    let mut taken = Taken::default();
    for seed in SEEDS {
        let mut killed = None;
        for moment in variant.run(seed, &Options { trace: true, ..Options::default() }).trace {
            match moment.entry {
                Entry::Step { title, .. } if title.starts_with("kill") => killed = Some(moment.at),
                Entry::Log { text, .. } if text.contains("entering candidate state") => {
                    taken.seconds.extend(killed.take().map(|at| moment.at.saturating_sub(at).as_secs_f64()));
                }
                _ => {}
            }
        }
    }
    taken
}

fn load(path: PathBuf) -> (Scenario, Node) {
    let source = Source::read(&path).unwrap_or_else(|error| panic!("{error}"));
    let scenario = churnsim::systems().parse(&source, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    (scenario, source.document().expect("it has been parsed once"))
}

/// The labels in a variant's steps. They come from the file, so that a variant that never takes one counts against it.
fn measures_of<'a>(file: &'a Node, variant: &Variant) -> BTreeSet<&'a str> {
    let own_steps = file.get("variants").and_then(|variants| variants.get(&variant.name)?.get("steps"));
    let mut labels = BTreeSet::new();
    let mut rest = Vec::from_iter(own_steps.or(file.get("steps")));
    while let Some(node) = rest.pop() {
        labels.extend(node.get("measure").and_then(Node::as_text));
        match &node.value {
            Value::List(items) => rest.extend(items),
            Value::Map(entries) => rest.extend(entries.iter().map(|(_, value)| value)),
            Value::Null | Value::Scalar(_) => {}
        }
    }
    labels
}
