//! The data of a sweep's page.

use churnsim_scenario::{Figure, Options, Scenario, Variant};
use serde_json::{Value, json};

use super::{page, timeline};
use crate::report::insight::Group;
use crate::report::verdict::Verdict;
use crate::report::{Case, Sweep, cost};

/// An index runs a seed again for a timeline only while that is cheap.
const TIMELINES: usize = 30;
const TIMELINE_BYTES: usize = 3_000_000;
const RUN_EVENTS: u64 = 1_000_000;
const BINS: usize = 20;

/// What it takes to run a seed of a sweep again.
pub struct Rerun<'a> {
    /// For each case of the sweep.
    pub variants: Vec<(&'a Scenario, &'a Variant)>,
    pub options: Options,
}

/// A timeline, and the case and seed that it shows.
struct Filmed<'a> {
    case: &'a Case,
    seed: u64,
    data: Value,
}

/// A sweep's page. With `rerun`, it runs one seed of each distinct failure again, for its timeline.
pub fn index(sweep: &Sweep, rerun: Option<&Rerun>) -> String {
    let filmed = rerun.map(|rerun| film(sweep, rerun)).unwrap_or_default();
    let file = |cases: &[Case]| {
        let (heading, verdicts) = sweep.judge(cases.iter())?;
        let cases = verdicts.into_iter().map(|(case, verdict)| case_data(sweep, case, &verdict, &filmed));
        Some(json!({ "heading": heading, "cases": cases.collect::<Value>() }))
    };
    let files: Value = sweep.scenarios().filter_map(file).collect();
    let timelines: Value = filmed.into_iter().map(|filmed| filmed.data).collect();
    page(&json!({ "sweep": { "score": sweep.score(), "files": files }, "timelines": timelines }))
}

/// The failures that go against an expectation come first.
fn film<'a>(sweep: &'a Sweep, rerun: &Rerun) -> Vec<Filmed<'a>> {
    let of_case = |(case, source): (&'a Case, _)| case.insight.groups.values().map(move |group| (case, source, group));
    let mut groups: Vec<_> = sweep.cases.iter().zip(rerun.variants.iter().copied()).flat_map(of_case).collect();
    groups.retain(|(.., group)| group.first_events < RUN_EVENTS);
    groups.sort_by_key(|(case, _, group)| (case.is_met(), !group.is_unwanted));
    let mut filmed = Vec::new();
    let mut bytes = 0;
    for (case, (scenario, variant), group) in groups.into_iter().take(TIMELINES) {
        if bytes >= TIMELINE_BYTES {
            break;
        }
        let run = variant.run(group.first_seed, &Options { trace: true, film: true, ..rerun.options.clone() });
        let data = timeline::data(scenario, variant, &run, &sweep.replay);
        bytes += data.to_string().len();
        filmed.push(Filmed { case, seed: group.first_seed, data });
    }
    filmed
}

fn case_data(sweep: &Sweep, case: &Case, verdict: &Verdict, filmed: &[Filmed]) -> Value {
    let group = |group: &Group| {
        json!({
            "text": group.text,
            "is_unwanted": group.is_unwanted,
            "seeds": group.seeds,
            "seed": group.first_seed,
            "replay": sweep.replay(case, group.first_seed),
            "timeline": filmed.iter().position(|it| std::ptr::eq(it.case, case) && it.seed == group.first_seed),
        })
    };
    let mut groups: Vec<&Group> = case.insight.groups.values().collect();
    groups.sort_by_key(|group| !group.is_unwanted);
    json!({
        "title": verdict.title(),
        "verdict": verdict,
        "figures": cost::figures(&case.tally.impact),
        "groups": groups.into_iter().map(group).collect::<Value>(),
        "histograms": histograms(case),
    })
}

/// Some runs that had one value, in seconds.
#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    runs: u64,
    is_marked: bool,
}

fn histograms(case: &Case) -> Value {
    let outages = case.tally.impact.values(Figure::Outage);
    let outages = outages.map(|(millis, runs)| Sample { value: millis as f64 / 1000.0, runs, is_marked: false });
    let samples = case.insight.samples.iter().map(|(label, values)| {
        histogram(label, values.iter().map(|&value| Sample { value, runs: 1, is_marked: false }))
    });
    let draws = case.insight.draws.iter().map(|((step, range), draws)| {
        let samples = draws.iter().map(|it| Sample { value: it.most.as_secs_f64(), runs: 1, is_marked: it.has_failed });
        histogram(&format!("step {step}'s longest draw from {range}"), samples)
    });
    [histogram("no writes for", outages)].into_iter().chain(samples).chain(draws).flatten().collect()
}

/// For each bin: how many values, and how many of those are marked. `None` if the values do not differ.
fn histogram(label: &str, samples: impl Iterator<Item = Sample> + Clone) -> Option<Value> {
    let low = samples.clone().map(|sample| sample.value).reduce(f64::min)?;
    let high = samples.clone().map(|sample| sample.value).reduce(f64::max).filter(|&high| high > low)?;
    let mut bins = [[0; 2]; BINS];
    for Sample { value, runs, is_marked } in samples {
        let [all, marked] = &mut bins[(((value - low) / (high - low) * BINS as f64) as usize).min(BINS - 1)];
        *all += runs;
        *marked += if is_marked { runs } else { 0 };
    }
    Some(json!({ "label": label, "low": low, "high": high, "bins": bins }))
}
