//! A real run's result, as it passes from its process to the command's.

use churnsim_engine::Duration;
use churnsim_scenario::{Impact, Measure, Run, RunError, Stuck, Violation};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Record(Duration, Vec<Violation>, Vec<String>, Option<Impact>, Vec<Measure>, Option<Stuck>, Option<RunError>);

impl Record {
    pub fn of(run: Run) -> Self {
        Self(run.simulated, run.violations, run.unchecked, run.impact, run.measures, run.stuck, run.error)
    }

    pub fn into_run(self, seed: u64) -> Run {
        let Self(simulated, violations, unchecked, impact, measures, stuck, error) = self;
        Run { seed, simulated, violations, unchecked, impact, measures, stuck, error, ..Run::default() }
    }
}
