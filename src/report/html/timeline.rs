//! The data of one run's page.

use churnsim_engine::Duration;
use churnsim_scenario::{Entry, FieldValue, Film, Lane, Run, Scenario, Sort, Variant};
use serde_json::{Value, json};

use crate::report::ReplayCommand;
use crate::report::case::{ScenarioFacts, VariantFacts};
use crate::report::heading::Heading;
use crate::report::story::{self, Chain};

/// The text of a timeline's log, and likewise of the changes in its story that are neither steps nor causes.
const TEXT_BYTES: usize = 900_000;

/// A line of the story or the log.
struct Row {
    at: Duration,
    bytes: usize,
    is_optional: bool,
    cells: Value,
}

pub fn data(scenario: &Scenario, variant: &Variant, run: &Run, replay: &ReplayCommand) -> Value {
    let facts = VariantFacts::of(scenario, variant);
    // A run that goes against the expectation only by getting stuck is about that.
    let is_about_violation =
        |name: &str| run.stuck.is_none() || facts.expect.wants_held(name) || facts.expect.allows(run);
    let leading = facts.leading_violation(run).filter(|violation| is_about_violation(&violation.invariant));
    let chain = Chain::of(run, leading.map(|violation| violation.invariant.as_str()));
    let focus = run.stuck.as_ref().map(|stuck| stuck.at).or(leading.map(|violation| violation.at)).unwrap_or_default();
    let (story, story_left_out) = nearest(story_rows(run, chain.as_ref()), leading.map_or(focus, |it| it.since));
    let (log, log_left_out) = nearest(log_rows(run), leading.map_or(focus, |it| it.since));
    let has_existed = |(_, lane): &(&String, &Lane)| lane.roles.iter().any(|(_, role)| *role != "absent");
    let gap =
        |(start, end): &(Duration, Option<Duration>)| json!([start.as_secs_f64(), end.map(Duration::as_secs_f64)]);
    json!({
        "title": format!("{}, variant {}, seed {}", scenario.name, variant.name, run.seed),
        "heading": Heading::of(&ScenarioFacts::of(scenario), &[&facts]),
        "outcome": run.outcome().to_string(),
        "conclusion": story::conclusion(variant, run),
        "replay": replay.line(&scenario.path, &variant.name, run.seed),
        "focus": { "at": focus.as_secs_f64(), "node": leading.and_then(|violation| violation.node.as_ref()) },
        "end": run.simulated.as_secs_f64(),
        "story": story,
        "story_left_out": story_left_out,
        "log": log,
        "log_left_out": log_left_out,
        "lanes": run.film.lanes.iter().filter(has_existed).map(lane).collect::<Value>(),
        "fields": fields(&run.film),
        "rows": run.film.rows.iter().map(|row| parsed(row)).collect::<Value>(),
        "gaps": run.film.gaps.iter().map(gap).collect::<Value>(),
    })
}

fn story_rows(run: &Run, chain: Option<&Chain>) -> impl Iterator<Item = Row> {
    let lines = story::fold(run, chain, |happening, is_cause| happening.sort != Sort::Detail || is_cause);
    lines.into_iter().map(|line| {
        let first = line.first;
        Row {
            at: first.at,
            bytes: first.text.len() + line.nodes.iter().map(|node| node.len() + 3).sum::<usize>(),
            is_optional: line.is_optional(),
            cells: json!([first.at.as_secs_f64(), line.nodes, format!("{:?}", first.sort), first.text, line.is_cause]),
        }
    })
}

fn log_rows(run: &Run) -> impl Iterator<Item = Row> {
    run.trace.iter().filter_map(|moment| {
        let Entry::Log { node, level, text } = &moment.entry else { return None };
        let cells = json!([moment.at.as_secs_f64(), [node], level.to_string(), text]);
        Some(Row { at: moment.at, bytes: text.len(), is_optional: true, cells })
    })
}

/// The rows in order of time, less the optional ones farthest from `focus` that do not fit, and how many those are.
fn nearest(rows: impl Iterator<Item = Row>, focus: Duration) -> (Vec<Value>, usize) {
    let mut rows: Vec<(usize, Row)> = rows.enumerate().collect();
    let count = rows.len();
    rows.sort_by_key(|(_, row)| row.at.saturating_sub(focus).max(focus.saturating_sub(row.at)));
    let mut bytes = 0;
    rows.retain(|(_, row)| {
        bytes += if row.is_optional { row.bytes + 50 } else { 0 };
        !row.is_optional || bytes <= TEXT_BYTES
    });
    rows.sort_by_key(|(index, row)| (row.at, *index));
    let left_out = count - rows.len();
    (rows.into_iter().map(|(_, row)| row.cells).collect(), left_out)
}

fn lane((handle, lane): (&String, &Lane)) -> Value {
    json!({
        "handle": handle,
        "roles": lane.roles.iter().map(|(at, role)| json!([at.as_secs_f64(), role])).collect::<Value>(),
        "states": lane.states.iter().map(|(at, fields)| json!([at.as_secs_f64(), fields])).collect::<Value>(),
    })
}

/// Each is a key and its value, or else a key, null and the stretches of rows that make up its list.
fn fields(film: &Film) -> Value {
    let field = |(key, value): &(String, FieldValue)| match value {
        FieldValue::Whole(text) => json!([key, parsed(text)]),
        FieldValue::Rows(stretches) => {
            json!([key, null, stretches.iter().map(|it| json!([it.start, it.end])).collect::<Value>()])
        }
    };
    film.fields.iter().map(field).collect()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).expect("the film holds JSON")
}
