//! The drafts that are one edit simpler than a given one.

use std::collections::BTreeSet;

use churnsim_engine::{Duration, DurationRange};
use churnsim_scenario::{Node, Size, Value};

use super::draft::{Care, Draft, Step};
use super::tree::{node, scalar, verb};

/// The durations that read well, in seconds.
const ROUND: [u64; 15] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 21_600, 86_400, 172_800, 345_600];
/// The keys that a step may do without.
const TRIMMINGS: [&str; 6] = ["may_fail", "timeout", "name", "measure", "as", "down"];

/// A family of edits. Every edit makes a draft smaller or rounder, so they cannot go on for ever.
#[derive(Clone, Copy)]
pub enum Edits<'a> {
    Parts,
    Steps,
    NestedSteps,
    Hosts(&'a [Size]),
    Values,
}

impl Edits<'_> {
    /// The edited drafts, one at a time: a long scenario has too many to hold at once.
    pub fn of<'d>(self, draft: &'d Draft) -> Box<dyn Iterator<Item = Draft> + 'd> {
        match self {
            Self::Parts => {
                let mut parts: Vec<_> = draft.steps.iter().flat_map(|step| step.parts.iter().enumerate()).collect();
                parts.sort();
                parts.dedup();
                Box::new(parts.into_iter().map(|(_, part)| without(draft, |_, step| step.parts.contains(part))))
            }
            Self::Steps => Box::new(
                removable_spans(draft).into_iter().map(|span| without(draft, |index, _| span.contains(&index))),
            ),
            Self::NestedSteps if draft.care == Care::Careful => Box::new(std::iter::empty()),
            Self::NestedSteps => Box::new(with_each_step(draft, flattenings)),
            Self::Hosts(sizes) => {
                let fewer = variations(&draft.setting, &|key, value| lower_counts(sizes, key, value));
                Box::new(fewer.into_iter().map(|setting| Draft { setting, ..draft.clone() }))
            }
            Self::Values => Box::new(with_each_step(draft, |step| {
                simpler_steps(step, draft.care).into_iter().map(|step| vec![step]).collect()
            })),
        }
    }
}

fn without(draft: &Draft, is_gone: impl Fn(usize, &Step) -> bool) -> Draft {
    let kept = draft.steps.iter().enumerate().filter(|(index, step)| !is_gone(*index, step));
    Draft { setting: draft.setting.clone(), steps: kept.map(|(_, step)| step.clone()).collect(), care: draft.care }
}

/// Halves, quarters and so on, then each pair of neighbours, then each step. A careful draft can lose only a guard
/// that nothing precedes.
fn removable_spans(draft: &Draft) -> Vec<std::ops::Range<usize>> {
    let count = draft.steps.len();
    if draft.care == Care::Careful {
        let first = draft.steps.iter().position(|step| verb(&step.node) != "wait");
        return first.filter(|&at| draft.steps[at].is_guard).map(|at| at..at + 1).into_iter().collect();
    }
    let widths = std::iter::successors(Some(count / 2), |width| Some(width / 2)).take_while(|&width| width > 2);
    let long = widths.flat_map(|width| (0..count).step_by(width).map(move |at| at..at + width));
    long.chain((1..count).map(|at| at - 1..at + 1)).chain((0..count).map(|at| at..at + 1)).collect()
}

/// The drafts in which one step has given way to one of its replacements.
fn with_each_step<'d>(
    draft: &'d Draft,
    replacements: impl Fn(&Node) -> Vec<Vec<Node>> + 'd,
) -> impl Iterator<Item = Draft> + 'd {
    draft.steps.iter().enumerate().flat_map(move |(at, step)| {
        replacements(&step.node).into_iter().map(move |nodes| {
            let mut edited = draft.clone();
            edited.steps.splice(at..=at, nodes.into_iter().map(|node| Step { node, ..step.clone() }));
            edited
        })
    })
}

/// The copies of a tree in which one value, at any depth, has given way to an alternative for it and its key.
fn variations(tree: &Node, alternatives: &dyn Fn(&str, &Node) -> Vec<Node>) -> Vec<Node> {
    let mut found = Vec::new();
    match &tree.value {
        Value::Map(entries) => {
            for (at, (key, value)) in entries.iter().enumerate() {
                found.extend(alternatives(key.key(), value).into_iter().chain(variations(value, alternatives)).map(
                    |other| {
                        let mut entries = entries.clone();
                        entries[at].1 = other;
                        node(Value::Map(entries))
                    },
                ));
            }
        }
        Value::List(items) => {
            for (at, item) in items.iter().enumerate() {
                found.extend(variations(item, alternatives).into_iter().map(|other| spliced(items, at, vec![other])));
            }
        }
        Value::Null | Value::Scalar(_) => {}
    }
    found
}

fn spliced(items: &[Node], at: usize, others: Vec<Node>) -> Node {
    node(Value::List([&items[..at], &others, &items[at + 1..]].concat()))
}

/// What may stand for a step that holds steps: those alone, or the same step with less in it.
fn flattenings(step: &Node) -> Vec<Vec<Node>> {
    let name = verb(step);
    let Some(args) = step.get(name) else { return Vec::new() };
    let with = |args: Node| {
        let mut step = step.clone();
        step.get_mut(name).into_iter().for_each(|old| *old = args.clone());
        vec![step]
    };
    match name {
        "one_of" | "parallel" => {
            let branches = args.one_or_many();
            let mut found: Vec<_> = branches.iter().map(|branch| branch.one_or_many().to_vec()).collect();
            for (at, branch) in branches.iter().enumerate() {
                found.push(with(spliced(branches, at, Vec::new())));
                found.extend(shorter(branch).into_iter().map(|branch| with(spliced(branches, at, vec![branch]))));
            }
            found
        }
        "repeat" | "for_each" => {
            let Some(body) = args.get("steps") else { return Vec::new() };
            let with_body = |body| {
                let mut args = args.clone();
                args.merge(&super::tree::entry("steps", body));
                with(args)
            };
            std::iter::once(body.one_or_many().to_vec()).chain(shorter(body).into_iter().map(with_body)).collect()
        }
        _ => Vec::new(),
    }
}

/// The list of steps with one of them removed or flattened.
fn shorter(list: &Node) -> Vec<Node> {
    let steps = list.one_or_many();
    let edits = |at: usize| {
        std::iter::once(Vec::new()).chain(flattenings(&steps[at])).map(move |others| spliced(steps, at, others))
    };
    (0..steps.len()).flat_map(edits).collect()
}

fn lower_counts(sizes: &[Size], key: &str, value: &Node) -> Vec<Node> {
    let size = sizes.iter().find(|size| size.key == key);
    size.map_or_else(Vec::new, |size| counts_below(value, size.least))
}

fn counts_below(value: &Node, least: u64) -> Vec<Node> {
    let Ok(count) = value.count() else { return Vec::new() };
    let lower = BTreeSet::from([least, count / 2, count.saturating_sub(1)]);
    lower.into_iter().filter(|lower| (least..count).contains(lower)).map(scalar).collect()
}

fn simpler_steps(step: &Node, care: Care) -> Vec<Node> {
    let trimmed = |map: &Node| -> Vec<Node> {
        let without = |key: &&str| {
            let mut map = map.clone();
            map.remove(key).map(|_| map)
        };
        TRIMMINGS.iter().filter_map(without).collect()
    };
    let name = verb(step);
    let mut found = trimmed(step);
    // How long a condition must hold is a part of the operator's care.
    if name != "until" || care == Care::Careless {
        found.extend(variations(step, &|key, value| match (key, &value.value) {
            ("restart" | "recreate", Value::Map(_)) => trimmed(value),
            ("timeout", _) => Vec::new(),
            ("times", _) => counts_below(value, 2),
            (_, Value::List(nodes)) if (key == "node" || key == name) && nodes.len() > 1 && care == Care::Careless => {
                (0..nodes.len()).map(|at| spliced(nodes, at, Vec::new())).collect()
            }
            _ => value.duration_range().map_or_else(|_| Vec::new(), rounder).into_iter().map(scalar).collect(),
        }));
    }
    found
}

/// A range gives way to points in it, and a point to 1s or to the round durations around it.
fn rounder(DurationRange { low, high }: DurationRange) -> Vec<Duration> {
    let round = ROUND.map(Duration::secs);
    let mut found = Vec::new();
    if low < high {
        let width = high.saturating_sub(low);
        found.extend([0, 4, 2, 1, 3].map(|quarters| low + width / 4 * quarters));
        found.dedup();
        return found;
    }
    if low > round[0] {
        found.push(round[0]);
        if !round.contains(&low) {
            let units = [Duration::days(1), Duration::hours(1), Duration::mins(1), Duration::secs(1)];
            found.extend(round.iter().rfind(|&&round| round < low));
            found.extend(units.iter().filter(|&&unit| unit <= low).map(|&unit| low.floor_to(unit)));
        }
    }
    found.retain(|&other| other != low);
    found.dedup();
    found
}
