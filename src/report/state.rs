//! `--state-at`: what each node knows, with its lists as tables.

use std::io::{Result, Write};

use churnsim_engine::Duration;
use serde_json::Value;

use super::style::{BOLD, DIM};

pub fn write(out: &mut impl Write, at: Duration, nodes: &[Value]) -> Result<()> {
    writeln!(out, "The state at {at}")?;
    for node in nodes {
        writeln!(out, "\n{BOLD}{}{BOLD:#}", cell(&node["handle"]))?;
        let fields = node.as_object().into_iter().flatten().filter(|(key, _)| *key != "handle");
        let (tables, plain): (Vec<_>, Vec<_>) = fields.partition(|(_, value)| rows(value).is_some());
        let width = plain.iter().map(|(key, _)| key.len()).max().unwrap_or(0);
        plain.iter().try_for_each(|(key, value)| writeln!(out, "  {DIM}{key:width$}{DIM:#}  {}", cell(value)))?;
        for (key, value) in tables {
            writeln!(out, "  {DIM}{key}{DIM:#}")?;
            table(out, &rows(value).unwrap_or_default())?;
        }
    }
    Ok(())
}

/// A list of maps, or a map of maps, as rows under a heading.
fn rows(value: &Value) -> Option<Vec<Vec<String>>> {
    let items: Vec<(Option<&String>, &Value)> = match value {
        Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
        Value::Object(items) => items.iter().map(|(key, item)| (Some(key), item)).collect(),
        _ => return None,
    };
    let (first_key, first) = items.first()?;
    let heading = first_key.map(|_| String::new()).into_iter().chain(first.as_object()?.keys().cloned()).collect();
    let row = |(key, item): &(Option<&String>, &Value)| {
        Some(key.cloned().into_iter().chain(item.as_object()?.values().map(cell)).collect())
    };
    std::iter::once(Some(heading)).chain(items.iter().map(row)).collect()
}

fn table(out: &mut impl Write, rows: &[Vec<String>]) -> Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|text| text.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(text, width)| format!("{text:width$}")).collect();
        writeln!(out, "    {}", cells.join("  ").trim_end())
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
