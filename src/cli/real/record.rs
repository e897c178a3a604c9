//! A real run's result, as it passes from its process to the command's.

use churnsim_engine::Duration;
use churnsim_scenario::{Measure, Run, RunError, Stuck, Violation};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Record {
    took: Micros,
    violations: Vec<Broke>,
    measures: Vec<(String, Micros)>,
    /// When, at which step and why.
    stuck: Option<(Micros, String, String)>,
    error: Option<Ending>,
}

#[derive(Serialize, Deserialize)]
struct Micros(u64);

#[derive(Serialize, Deserialize)]
struct Broke {
    invariant: String,
    node: Option<String>,
    at: Micros,
    since: Micros,
    healed: Option<Micros>,
    detail: String,
}

#[derive(Serialize, Deserialize)]
enum Ending {
    Limit(String),
    Fault(String),
}

impl From<Duration> for Micros {
    fn from(duration: Duration) -> Self {
        Self(duration.as_micros())
    }
}

impl From<Micros> for Duration {
    fn from(Micros(count): Micros) -> Self {
        Self::micros(count)
    }
}

impl Record {
    pub fn of(run: Run) -> Self {
        let broke = |Violation { invariant, node, at, since, healed, detail }| Broke {
            invariant,
            node,
            at: at.into(),
            since: since.into(),
            healed: healed.map(Into::into),
            detail,
        };
        Self {
            took: run.simulated.into(),
            violations: run.violations.into_iter().map(broke).collect(),
            measures: run.measures.into_iter().map(|measure| (measure.label, measure.took.into())).collect(),
            stuck: run.stuck.map(|stuck| (stuck.at.into(), stuck.step, stuck.reason)),
            error: run.error.map(|error| match error {
                RunError::Limit(what) => Ending::Limit(what),
                RunError::Fault(what) => Ending::Fault(what),
            }),
        }
    }

    pub fn into_run(self, seed: u64) -> Run {
        let violation = |Broke { invariant, node, at, since, healed, detail }| Violation {
            invariant,
            node,
            at: at.into(),
            since: since.into(),
            healed: healed.map(Into::into),
            detail,
        };
        Run {
            seed,
            simulated: self.took.into(),
            violations: self.violations.into_iter().map(violation).collect(),
            measures: self.measures.into_iter().map(|(label, took)| Measure { label, took: took.into() }).collect(),
            stuck: self.stuck.map(|(at, step, reason)| Stuck { at: at.into(), step, reason }),
            error: self.error.map(|error| match error {
                Ending::Limit(what) => RunError::Limit(what),
                Ending::Fault(what) => RunError::Fault(what),
            }),
            ..Run::default()
        }
    }
}
