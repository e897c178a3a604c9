//! One run as rows of the CSV files, and back.

use std::fmt;

use churnsim_engine::Duration;
use churnsim_scenario::{Impact, Measure, Run, RunError, Stuck, Violation};
use serde::{Deserialize, Serialize};

use super::Case;

pub struct Rows {
    pub run: RunRow,
    pub violations: Vec<ViolationRow>,
    pub measures: Vec<MeasureRow>,
    pub impact: ImpactRow,
}

/// The columns with which every row begins.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    scenario: Text,
    variant: Text,
    seed: u64,
}

pub type RunRow = (Key, RunCells);
pub type ViolationRow = (Key, ViolationCells);
pub type MeasureRow = (Key, MeasureCells);
pub type ImpactRow = (Key, ImpactCells);

/// All are empty for a run that was not measured.
#[derive(Default, Serialize, Deserialize)]
pub struct ImpactCells {
    outage: Option<Seconds>,
    longest_outage: Option<Seconds>,
    client_outage: Option<Seconds>,
    elections: Option<u64>,
    least_tolerance: Option<u64>,
    recovered: Option<bool>,
}

impl ImpactCells {
    fn of(impact: Impact) -> Self {
        Self {
            outage: Some(Seconds(impact.outage)),
            longest_outage: Some(Seconds(impact.longest_outage)),
            client_outage: Some(Seconds(impact.client_outage)),
            elections: Some(impact.elections),
            least_tolerance: Some(impact.least_tolerance),
            recovered: Some(impact.has_recovered),
        }
    }

    fn to_impact(&self) -> Option<Impact> {
        Some(Impact {
            outage: self.outage?.0,
            longest_outage: self.longest_outage?.0,
            client_outage: self.client_outage?.0,
            elections: self.elections?,
            least_tolerance: self.least_tolerance?,
            has_recovered: self.recovered?,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct RunCells {
    outcome: OutcomeCell,
    digest: String,
    events: u64,
    simulated: Seconds,
    detail: Text,
}

#[derive(Serialize, Deserialize)]
pub struct ViolationCells {
    invariant: Text,
    node: Option<Text>,
    at: Seconds,
    healed: Option<Seconds>,
    detail: Text,
    since: Seconds,
    /// A report may lack this column.
    #[serde(default)]
    kind: Text,
}

#[derive(Serialize, Deserialize)]
pub struct MeasureCells {
    measure: Text,
    took: Seconds,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OutcomeCell {
    Pass,
    Violated,
    Stuck,
    Error,
}

impl Key {
    pub fn new(case: &Case, seed: u64) -> Self {
        Self { scenario: Text(case.scenario.path.clone()), variant: Text(case.variant.name.clone()), seed }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} of {}, variant {}", self.seed, self.scenario.0, self.variant.0)
    }
}

impl Rows {
    pub fn of(case: &Case, run: &Run) -> Self {
        use churnsim_scenario::Outcome;

        let key = Key::new(case, run.seed);
        let stuck = run.stuck.as_ref().map(|stuck| format!("{}: {}", stuck.step, stuck.reason));
        let cells = RunCells {
            outcome: match run.outcome() {
                Outcome::Pass => OutcomeCell::Pass,
                Outcome::Violated => OutcomeCell::Violated,
                Outcome::Stuck => OutcomeCell::Stuck,
                Outcome::Error => OutcomeCell::Error,
            },
            digest: run.digest.to_string(),
            events: run.events,
            simulated: Seconds(run.simulated),
            detail: Text(run.error.as_ref().map(ToString::to_string).or(stuck).unwrap_or_default()),
        };
        let violation = |broken: &Violation| ViolationCells {
            invariant: Text(broken.invariant.clone()),
            node: broken.node.clone().map(Text),
            at: Seconds(broken.at),
            healed: broken.healed.map(Seconds),
            detail: Text(broken.detail.clone()),
            since: Seconds(broken.since),
            kind: Text(broken.kind.clone()),
        };
        let measure = |taken: &Measure| MeasureCells { measure: Text(taken.label.clone()), took: Seconds(taken.took) };
        Self {
            violations: run.violations.iter().map(|broken| (key.clone(), violation(broken))).collect(),
            measures: run.measures.iter().map(|taken| (key.clone(), measure(taken))).collect(),
            impact: (key.clone(), run.impact.map(ImpactCells::of).unwrap_or_default()),
            run: (key, cells),
        }
    }

    /// The run, to the millisecond and without its digest or draws. The rows do not say when a run got stuck, nor where
    /// the step's title ends, so `stuck` has the run's length and a text that is right only when joined again.
    pub fn to_run(&self) -> Run {
        let (key, cells) = &self.run;
        let detail = &cells.detail.0;
        let error = || match detail.strip_prefix(&RunError::Fault(String::new()).to_string()) {
            Some(fault) => RunError::Fault(fault.to_owned()),
            None => RunError::Limit(detail.clone()),
        };
        let (step, reason) = detail.split_once(": ").unwrap_or_default();
        let stuck = || Stuck { at: cells.simulated.0, step: step.to_owned(), reason: reason.to_owned() };
        let violation = |(_, broken): &ViolationRow| Violation {
            invariant: broken.invariant.0.clone(),
            node: broken.node.clone().map(|node| node.0),
            at: broken.at.0,
            since: broken.since.0,
            kind: broken.kind.0.clone(),
            healed: broken.healed.map(|healed| healed.0),
            detail: broken.detail.0.clone(),
        };
        let measure = |(_, taken): &MeasureRow| Measure { label: taken.measure.0.clone(), took: taken.took.0 };
        Run {
            seed: key.seed,
            events: cells.events,
            simulated: cells.simulated.0,
            violations: self.violations.iter().map(violation).collect(),
            measures: self.measures.iter().map(measure).collect(),
            impact: self.impact.1.to_impact(),
            stuck: (cells.outcome == OutcomeCell::Stuck).then(stuck),
            error: (cells.outcome == OutcomeCell::Error).then(error),
            ..Run::default()
        }
    }
}

/// A cell of free text. A spreadsheet would run one that begins like a formula, so that gets a leading quote.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
struct Text(String);

/// Looking past quotes keeps the escape reversible for a text that itself begins with `'=`.
fn is_like_formula(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

impl From<Text> for String {
    fn from(Text(text): Text) -> Self {
        if is_like_formula(&text) { format!("'{text}") } else { text }
    }
}

impl From<String> for Text {
    fn from(cell: String) -> Self {
        Self(cell.strip_prefix('\'').filter(|text| is_like_formula(text)).unwrap_or(&cell).to_owned())
    }
}

/// A time, written with three decimals.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Seconds(Duration);

impl From<Seconds> for String {
    fn from(Seconds(duration): Seconds) -> Self {
        let millis = duration.as_micros() / 1000;
        format!("{}.{:03}", millis / 1000, millis % 1000)
    }
}

impl TryFrom<String> for Seconds {
    type Error = &'static str;

    fn try_from(cell: String) -> Result<Self, Self::Error> {
        let digits = cell.split_once('.').filter(|(_, decimals)| decimals.len() == 3);
        let micros = digits.and_then(|(whole, decimals)| format!("{whole}{decimals}000").parse().ok());
        micros.map(|micros| Self(Duration::micros(micros))).ok_or("expected seconds with three decimals")
    }
}
