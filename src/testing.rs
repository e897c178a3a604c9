//! Scenarios as tests.

use std::ops::ControlFlow;
use std::path::Path;

use churnsim_scenario::{Job, Options, Systems, sweep};

use crate::report::{Case, Fingerprint, ReplayCommand, Shard, Sweep, terminal};

/// Sweeps every variant of a scenario file from a `#[test]`, on the test's own thread. It writes no report.
///
/// # Panics
///
/// If the file is not valid, or a variant misses its `expect`. The message is what `churnsim run` would print.
#[track_caller]
pub fn assert_met(systems: &Systems, path: impl AsRef<Path>) {
    let scenario = match systems.load(path.as_ref(), &[]) {
        Ok(scenario) => scenario,
        Err(errors) => panic!("{errors}"),
    };
    let jobs: Vec<_> = scenario.variants.iter().map(|variant| Job { variant, seeds: variant.seeds.clone() }).collect();
    let case = |job: &Job| Case::new(&scenario, Fingerprint::default(), job.variant, job.seeds.clone());
    let mut cases: Vec<Case> = jobs.iter().map(case).collect();
    let _: ControlFlow<()> = sweep(&jobs, 1, &Options::default(), |index, run| {
        cases[index].tally.add(&run);
        ControlFlow::Continue(())
    });
    let replay = ReplayCommand { program: "churnsim".to_owned(), options: Vec::new() };
    let swept = Sweep::new(cases, Shard::ONLY, replay);
    let missed = swept.cases.iter().filter(|case| !case.is_met());
    let verdicts: String = missed.map(|case| terminal::plain(&swept, case)).collect();
    assert!(verdicts.is_empty(), "{} misses its expectation:\n{verdicts}", scenario.path);
}
