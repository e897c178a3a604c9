//! Runs `scenarios/consul/recorded`, and sets each row of the recordings beside the measure of the same name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use churnsim_consul::Consul;
use churnsim_scenario::{Job, Node, Options, Scenario, Source, Systems, Value, Variant, sweep};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const SEEDS: Range<u64> = 0..100;

/// In how many runs something was seen.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub seen: u32,
    pub runs: u32,
}

impl Count {
    pub fn share(self) -> f64 {
        f64::from(self.seen) / f64::from(self.runs)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.seen, self.runs)
    }
}

/// Times in seconds, in rising order. There is at least one.
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn new(mut seconds: Vec<f64>) -> Self {
        seconds.sort_by(f64::total_cmp);
        Self(seconds)
    }

    /// Interpolates between the two nearest samples.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let place = fraction * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Kolmogorov-Smirnov: whether chance would put the two distributions this far apart at least one time in 20.
    pub fn could_be_like(&self, other: &Self) -> bool {
        let share = |samples: &Self, at: f64| samples.0.partition_point(|&it| it <= at) as f64 / samples.0.len() as f64;
        let gaps = self.0.iter().chain(&other.0).map(|&at| (share(self, at) - share(other, at)).abs());
        gaps.fold(0.0, f64::max) <= 1.36 * (1.0 / self.0.len() as f64 + 1.0 / other.0.len() as f64).sqrt()
    }
}

pub struct Outcome {
    pub label: String,
    pub real: Count,
    pub simulated: Count,
}

impl Outcome {
    /// Always seen needs 90% of the seeds, never seen allows 10%, and mixed must come out mixed.
    pub fn is_matched(&self) -> bool {
        let Count { seen, runs } = self.simulated;
        match self.real.seen {
            0 => seen * 10 <= runs,
            always if always == self.real.runs => seen * 10 >= runs * 9,
            _ => 0 < seen && seen < runs,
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
    /// With the first recordings, and with the experiments that were repeated many more times.
    ///
    /// Panics if a run ends in an error, or if no scenario measures a row.
    pub fn run() -> [Self; 2] {
        let taken = simulate(&directory());
        [directory(), directory().join("repeated")].map(|directory| Self::of(&directory, &taken))
    }

    fn of(directory: &Path, taken: &BTreeMap<String, Taken>) -> Self {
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

fn directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scenarios/consul/recorded")
}

fn read_table<Row: DeserializeOwned>(path: PathBuf) -> impl Iterator<Item = Row> {
    let reader = csv::Reader::from_path(path).expect("the table can be read");
    reader.into_deserialize().map(|row| row.expect("the row is well formed"))
}

fn simulate(directory: &Path) -> BTreeMap<String, Taken> {
    let entries = directory.read_dir().expect("the directory can be read");
    let paths = entries.map(|entry| entry.expect("the entry can be read").path());
    let files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "yaml")).map(load).collect();
    let (mut jobs, mut labels) = (Vec::new(), Vec::new());
    for (scenario, tree) in &files {
        for variant in &scenario.variants {
            jobs.push(Job { variant, seeds: SEEDS });
            labels.push(measures_of(tree, variant));
        }
    }
    let mut taken = BTreeMap::<String, Taken>::new();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let ended = sweep(&jobs, threads, &Options::default(), |job, run| {
        if let Some(error) = &run.error {
            return ControlFlow::Break(format!("{}, seed {}: {error}", jobs[job].variant.name, run.seed));
        }
        for &label in &labels[job] {
            let Taken { count, seconds } = taken.entry(label.to_owned()).or_default();
            let (before, measures) = (seconds.len(), run.measures.iter().filter(|measure| measure.label == label));
            seconds.extend(measures.map(|measure| measure.took.as_secs_f64()));
            *count = Count { seen: count.seen + u32::from(seconds.len() > before), runs: count.runs + 1 };
        }
        ControlFlow::Continue(())
    });
    assert_eq!(ended, ControlFlow::Continue(()));
    taken
}

fn load(path: PathBuf) -> (Scenario, Node) {
    let source = Source::read(&path).unwrap_or_else(|error| panic!("{error}"));
    let scenario = Systems::default().with::<Consul>().parse(&source, &[]).unwrap_or_else(|errors| panic!("{errors}"));
    (scenario, source.document().expect("it has been parsed once"))
}

/// The labels in a variant's steps. They come from the file, so that a variant that never takes one counts against it.
fn measures_of<'a>(file: &'a Node, variant: &Variant) -> BTreeSet<&'a str> {
    let own_steps = file.get("variants").and_then(|variants| variants.get(&variant.name)?.get("steps"));
    let (mut labels, mut rest) = (BTreeSet::new(), Vec::from_iter(own_steps.or(file.get("steps"))));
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
