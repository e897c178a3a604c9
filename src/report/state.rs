//! `--state-at`: what each node knows, with its lists as tables.

use std::io::{Result, Write};

use churnsim_scenario::State;
use serde_json::Value;

use super::style::{BOLD, DIM, NOTABLE, say};

pub fn write(out: &mut impl Write, State { at, nodes, disagreements }: &State) -> Result<()> {
    say!(out, "The state at {at}")?;
    for node in nodes {
        writeln!(out)?;
        say!(out, "{BOLD}{}{BOLD:#}", cell(&node["handle"]))?;
        // A map within the state, such as `raft`, is spread out as `raft.term` and so on.
        let fields = node.as_object().into_iter().flatten().filter(|(key, _)| *key != "handle");
        let fields = fields.flat_map(|(key, value)| match value.as_object() {
            Some(inner) => inner.iter().map(|(name, value)| (format!("{key}.{name}"), value)).collect(),
            None => vec![(key.clone(), value)],
        });
        let fields = fields.map(|(key, value)| (key, value, rows(value)));
        let (tables, plain): (Vec<_>, Vec<_>) = fields.partition(|(.., rows)| rows.is_some());
        let width = plain.iter().map(|(key, ..)| key.len()).max().unwrap_or(0);
        plain.iter().try_for_each(|(key, value, _)| say!(out, "  {DIM}{key:width$}{DIM:#}  {}", cell(value)))?;
        for (key, _, rows) in tables {
            say!(out, "  {DIM}{key}{DIM:#}")?;
            table(out, &rows.unwrap_or_default())?;
        }
    }
    if !disagreements.is_empty() {
        writeln!(out, "\n{NOTABLE}The nodes disagree{NOTABLE:#}")?;
    }
    disagreements.iter().try_for_each(|line| say!(out, "  {line}"))
}

/// A list of maps, as rows under a heading.
fn rows(value: &Value) -> Option<Vec<Vec<String>>> {
    let heading = value.as_array()?.first()?.as_object()?.keys().cloned().collect();
    let row = |item: &Value| Some(item.as_object()?.values().map(cell).collect());
    std::iter::once(Some(heading)).chain(value.as_array()?.iter().map(row)).collect()
}

fn table(out: &mut impl Write, rows: &[Vec<String>]) -> Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|text| text.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(text, width)| format!("{text:width$}")).collect();
        say!(out, "    {}", cells.join("  ").trim_end())
    })
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if !items.is_empty() => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        Value::Object(items) if !items.is_empty() => {
            items.iter().map(|(key, item)| format!("{key}: {}", cell(item))).collect::<Vec<_>>().join(", ")
        }
        Value::Null | Value::Array(_) | Value::Object(_) => "-".to_owned(),
        other => other.to_string(),
    }
}
