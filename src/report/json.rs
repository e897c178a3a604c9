//! `replay --json`.

use std::io::{Result, Write};

use churnsim_scenario::{Run, Scenario, Variant};
use serde_json::{Value, json};

pub fn run(
    out: &mut impl Write,
    scenario: &Scenario,
    variant: &Variant,
    run: &Run,
    explained: Option<&str>,
) -> Result<()> {
    let why = explained.map(|invariant| {
        let causes = run
            .history
            .chain(invariant, super::story::CHAIN_LINES)
            .0
            .into_iter()
            .map(|index| &run.history.happenings[index]);
        causes
            .map(|cause| json!({ "at_s": cause.at.as_secs_f64(), "node": cause.node, "text": cause.text }))
            .collect::<Value>()
    });
    let violations = run.violations.iter().map(|violation| {
        json!({
            "invariant": violation.invariant,
            "node": violation.node,
            "at_s": violation.at.as_secs_f64(),
            "since_s": violation.since.as_secs_f64(),
            "healed_s": violation.healed.map(|healed| healed.as_secs_f64()),
            "detail": violation.detail,
        })
    });
    let measures =
        run.measures.iter().map(|measure| json!({ "measure": measure.label, "seconds": measure.took.as_secs_f64() }));
    let object = json!({
        "scenario": scenario.path,
        "variant": variant.name,
        "seed": run.seed,
        "outcome": run.outcome().to_string(),
        "digest": run.digest.to_string(),
        "events": run.events,
        "simulated_s": run.simulated.as_secs_f64(),
        "violations": violations.collect::<Value>(),
        "measures": measures.collect::<Value>(),
        "stuck": run.stuck.as_ref().map(|stuck| json!({ "at_s": stuck.at.as_secs_f64(), "step": stuck.step, "reason": stuck.reason })),
        "error": run.error.as_ref().map(ToString::to_string),
        "why": why,
        "state": run.state.as_ref().map(|state| json!({ "at_s": state.at.as_secs_f64(), "nodes": state.nodes, "disagreements": state.disagreements })),
    });
    writeln!(out, "{object:#}")
}
