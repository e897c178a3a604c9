//! Small stories on the Consul model, each told as a scenario.

mod admission;
mod config;
mod impact;
mod invariants;
mod rules;
mod verbs;

use churnsim_scenario::{Errors, Options, Outcome, Run, Scenario, Source, Systems};

fn try_parse(text: &str) -> Result<Scenario, Errors> {
    churnsim_consul::add_to(Systems::default()).parse(&Source::new("test.yaml", text), &[])
}

fn parse(text: &str) -> Scenario {
    try_parse(text).unwrap_or_else(|errors| panic!("{errors}"))
}

fn run_seed(text: &str, seed: u64, no_skip: bool) -> Run {
    parse(text).variants[0].run(seed, &Options { no_skip, ..Options::default() })
}

/// Runs a few seeds of three servers and two clients. `steps` is the inside of a list.
fn runs(system: &str, steps: &str, rest: &str) -> Vec<Run> {
    let text = format!("consul: {{ clients: 2, {system} }}\nsteps: [{steps}]\n{rest}");
    (0..5).map(|seed| run_seed(&text, seed, false)).collect()
}

/// Every step is done and every `assert` is true, whatever else breaks.
#[track_caller]
fn completes(system: &str, steps: &str) {
    for run in runs(system, steps, "aftermath: false") {
        assert_eq!((&run.error, &run.stuck, run.violation("assert")), (&None, &None, None), "seed {}", run.seed);
    }
}

#[track_caller]
fn passes(system: &str, steps: &str) {
    for run in runs(system, steps, "") {
        assert_eq!(run.outcome(), Outcome::Pass, "{run:#?}");
    }
}

/// Every run is stuck, for a reason that contains the text.
#[track_caller]
fn is_refused(system: &str, steps: &str, reason: &str) {
    for run in runs(system, steps, "") {
        assert!(run.stuck.as_ref().is_some_and(|stuck| stuck.reason.contains(reason)), "{run:#?}");
    }
}
