//! `replay --json`.

use std::io::{Result, Write};

use churnsim_scenario::{Figure, Run, Scenario, Variant};
use serde_json::{Value, json};

use super::cost;
use super::story::Chain;

pub fn run(
    out: &mut impl Write,
    scenario: &Scenario,
    variant: &Variant,
    run: &Run,
    chain: Option<&Chain>,
) -> Result<()> {
    let why = chain.map(|chain| {
        let causes = chain.causes.iter().map(|&index| &run.history.happenings[index]);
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
            "kind": violation.kind,
            "healed_s": violation.healed.map(|healed| healed.as_secs_f64()),
            "detail": violation.detail,
        })
    });
    let measures =
        run.measures.iter().map(|measure| json!({ "measure": measure.label, "seconds": measure.took.as_secs_f64() }));
    let impact = run.impact.map(|impact| {
        let figure = |figure: Figure| (figure.name(), cost::number(figure, impact.get(figure) as f64));
        Figure::ALL.into_iter().map(figure).collect::<Value>()
    });
    let object = json!({
        "scenario": scenario.path,
        "variant": variant.name,
        "seed": run.seed,
        "outcome": run.outcome().to_string(),
        "digest": run.digest.to_string(),
        "events": run.events,
        "simulated_s": run.simulated.as_secs_f64(),
        "violations": violations.collect::<Value>(),
        "worst": variant.harms().worst(run).map(|worst| &worst.invariant),
        "unchecked": run.unchecked,
        "impact": impact,
        "recovered": run.impact.map(|impact| impact.has_recovered),
        "measures": measures.collect::<Value>(),
        "stuck": run.stuck.as_ref().map(|stuck| json!({ "at_s": stuck.at.as_secs_f64(), "step": stuck.step, "reason": stuck.reason })),
        "error": run.error.as_ref().map(ToString::to_string),
        "why": why,
        "state": run.state.as_ref().map(|state| json!({ "at_s": state.at.as_secs_f64(), "nodes": state.nodes, "disagreements": state.disagreements })),
    });
    writeln!(out, "{object:#}")
}
