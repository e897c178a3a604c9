//! Self-contained pages. All that comes from a run goes in as JSON, which the page's script shows as text.

use churnsim_engine::Duration;
use churnsim_scenario::{Entry, Options, Run, Scenario, Sort, Variant};
use serde_json::{Value, json};

use super::Sweep;
use super::directory::ReportFile;
use super::story::principal_causes;

pub const INDEX: ReportFile = ReportFile { name: "index.html", mark: "<title>churnsim</title>" };
/// The text of a timeline's log, and likewise of its happenings.
const TEXT_BYTES: usize = 900_000;
/// An index runs a seed again for a timeline only while that is cheap.
const INDEX_TIMELINES: usize = 30;
const INDEX_BYTES: usize = 3_000_000;
const INDEX_RUN_EVENTS: u64 = 1_000_000;
const BINS: usize = 20;
/// The browser refuses any request, and says so on its console.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

fn page(data: &Value) -> String {
    let (style, scripts) = (
        include_str!("page.css"),
        [include_str!("dom.js"), include_str!("timeline.js"), include_str!("index.js")].concat(),
    );
    let data = data.to_string().replace('<', "\\u003c");
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\
         <link rel=\"icon\" href=\"data:,\"><title>churnsim</title><style>{style}</style></head>\
         <body><main></main><script type=\"application/json\" id=\"data\">{data}</script><script>{scripts}</script></body></html>\n"
    )
}

/// `run` must have been traced and filmed.
pub fn timeline(scenario: &Scenario, variant: &Variant, run: &Run) -> String {
    page(&json!({ "cases": null, "timelines": [timeline_data(scenario, variant, run)] }))
}

fn timeline_data(scenario: &Scenario, variant: &Variant, run: &Run) -> Value {
    let focus = run.violations.first().map_or(Duration::ZERO, |first| first.since);
    let chain = principal_causes(run);
    let happenings = run
        .history
        .happenings
        .iter()
        .enumerate()
        .filter(|(index, it)| it.sort != Sort::Detail || chain.contains(index));
    let happenings = happenings.map(|(index, it)| {
        let is_cause = chain.contains(&index);
        let at = if is_cause || it.sort != Sort::Notable { focus } else { it.at };
        (at, it.text.len(), json!([it.at.as_secs_f64(), it.node, format!("{:?}", it.sort), it.text, is_cause]))
    });
    let log = run.trace.iter().filter_map(|moment| match &moment.entry {
        Entry::Log { node, level, text } => {
            Some((moment.at, text.len(), json!([moment.at.as_secs_f64(), node, level.to_string(), text])))
        }
        _ => None,
    });
    let ((happenings, is_cut), (log, is_log_cut)) = (nearest(happenings, focus), nearest(log, focus));
    let lanes = run.film.lanes.iter().filter(|(_, lane)| lane.roles.iter().any(|(_, role)| *role != "absent")).map(
        |(handle, lane)| {
            json!({
                "handle": handle,
                "roles": lane.roles.iter().map(|(at, role)| json!([at.as_secs_f64(), role])).collect::<Value>(),
                "states": lane.states.iter().map(|(at, fields)| json!([at.as_secs_f64(), fields])).collect::<Value>(),
            })
        },
    );
    json!({
        "title": format!("{}, variant {}, seed {}", scenario.name, variant.name, run.seed),
        "summary": variant.summary(),
        "assumes": variant.assumes,
        "outcome": run.outcome().to_string(),
        "trouble": run.error.as_ref().map(ToString::to_string).or(run.stuck.as_ref().map(|stuck| format!("stuck in {}: {}", stuck.step, stuck.reason))),
        "end": run.simulated.as_secs_f64(),
        "happenings": happenings,
        "log": log,
        "lanes": lanes.collect::<Value>(),
        "fields": run.film.fields.iter().filter_map(|field| serde_json::from_str::<Value>(field).ok()).collect::<Value>(),
        "is_cut": is_cut || is_log_cut,
        "is_sampled": run.film.is_sampled,
    })
}

/// The rows nearest in time to `focus` that fit the budget, in their order, and whether any is left out.
fn nearest(rows: impl Iterator<Item = (Duration, usize, Value)>, focus: Duration) -> (Vec<Value>, bool) {
    let mut rows: Vec<_> = rows.enumerate().collect();
    rows.sort_by_key(|(_, (at, ..))| at.saturating_sub(focus).max(focus.saturating_sub(*at)));
    let (count, mut bytes) = (rows.len(), 0);
    rows.retain(|(_, (_, length, _))| {
        bytes += length + 50;
        bytes <= TEXT_BYTES
    });
    rows.sort_by_key(|(index, _)| *index);
    let is_cut = rows.len() < count;
    (rows.into_iter().map(|(_, (.., row))| row).collect(), is_cut)
}

/// What it takes to run a seed of a sweep again.
pub struct Rerun<'a> {
    /// For each case of the sweep.
    pub variants: Vec<(&'a Scenario, &'a Variant)>,
    pub options: Options,
}

/// A sweep's page. With `rerun`, it runs one seed of each distinct failure again, for its timeline.
pub fn index(sweep: &Sweep, rerun: Option<&Rerun>) -> String {
    let cases = &sweep.cases;
    let (mut timelines, mut bytes, mut rows) = (Vec::new(), 0, vec![Value::Null; cases.len()]);
    let mut unmet_first: Vec<_> = cases.iter().enumerate().filter(|(_, case)| case.tally.seeds > 0).collect();
    unmet_first.sort_by_key(|(_, case)| case.is_met());
    for (index, case) in unmet_first {
        let groups = case.insight.groups.values().map(|group| {
            let is_cheap = timelines.len() < INDEX_TIMELINES && bytes < INDEX_BYTES && group.first_events < INDEX_RUN_EVENTS;
            let timeline = rerun.filter(|_| is_cheap).map(|Rerun { variants, options }| {
                let (scenario, variant) = variants[index];
                let run = variant.run(group.first_seed, &Options { trace: true, film: true, ..options.clone() });
                timelines.push(timeline_data(scenario, variant, &run));
                bytes += timelines[timelines.len() - 1].to_string().len();
                timelines.len() - 1
            });
            json!({ "text": group.text, "seeds": group.seeds, "seed": group.first_seed, "replay": sweep.replay(case, group.first_seed), "timeline": timeline })
        });
        let samples = case
            .insight
            .samples
            .iter()
            .map(|(label, values)| histogram(label, values.iter().map(|&value| (value, false))));
        let draws = case.insight.draws.iter().map(|((step, range), draws)| {
            histogram(
                &format!("step {step} draws from {range}"),
                draws.iter().map(|(value, failed)| (value.as_secs_f64(), *failed)),
            )
        });
        rows[index] = json!({
            "name": case.scenario.name,
            "path": case.scenario.path,
            "variant": case.variant.name,
            "seeds": case.tally.seeds,
            "failed": case.tally.seeds - case.tally.passed,
            "is_met": case.is_met(),
            "groups": groups.collect::<Value>(),
            "dependences": case.insight.dependences(),
            "histograms": samples.chain(draws).collect::<Value>(),
        });
    }
    rows.retain(|row| !row.is_null());
    page(&json!({ "cases": rows, "timelines": timelines }))
}

/// For each bin: how many values, and how many of those are marked.
fn histogram(label: &str, values: impl Iterator<Item = (f64, bool)> + Clone) -> Value {
    let (low, high) =
        values.clone().fold((f64::MAX, 0f64), |(low, high), (value, _)| (low.min(value), high.max(value)));
    let mut bins = [[0; 2]; BINS];
    for (value, is_marked) in values {
        let bin = &mut bins[(((value - low) / (high - low) * BINS as f64) as usize).min(BINS - 1)];
        *bin = [bin[0] + 1, bin[1] + u32::from(is_marked)];
    }
    json!({ "label": label, "low": low, "high": high, "bins": bins })
}
