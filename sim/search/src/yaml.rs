//! Writes a draft as a scenario file.

use std::fmt::Write;
use std::io;
use std::path::Path;

use churnsim_scenario::{Node, Run, Value, quoted};

use super::Draft;

/// A step that is longer than this on one line gets a line for each key.
const LINE: usize = 116;

/// How the files that a scenario names are written.
#[derive(Clone, Copy)]
pub enum Paths<'a> {
    /// For a text whose place is not known.
    Absolute,
    /// For a file in this folder, which exists.
    From(&'a Path),
    /// For the file that they were read from.
    AsWritten,
}

/// The draft, with the seed of the run pinned and an `expect` that the run meets unless it ended in an error.
/// The draft must be free of secrets.
pub fn scenario_text(draft: &Draft, run: &Run, description: &str, paths: Paths) -> io::Result<String> {
    let mut text = format!("description: {}\n", quoted(description));
    let mut line = |line: String| writeln!(text, "{line}").expect("a string takes any text");
    for (key, value) in draft.setting.entries().unwrap_or_default() {
        line(format!("{}: {}", quoted(key.key()), flow(value, paths)?));
    }
    line(format!("seeds: {}..{}", run.seed, run.seed + 1));
    line(if draft.steps.is_empty() { "steps: []" } else { "steps:" }.to_owned());
    for step in &draft.steps {
        line(format!("  - {}", block_step(&step.node, "    ", paths)?));
    }
    let broken: Vec<String> = run.violations.iter().map(|violation| quoted(&violation.invariant)).collect();
    if run.error.is_none() {
        let stuck = if run.stuck.is_some() { ", stuck: true" } else { "" };
        line(format!("expect: {{ violates: [{}]{stuck} }}", broken.join(", ")));
    }
    Ok(text)
}

/// A map with a line for each key, of which the first is not indented.
pub fn block_step(step: &Node, indent: &str, paths: Paths) -> io::Result<String> {
    let Value::Map(entries) = &step.value else { return flow(step, paths) };
    let mut lines = Vec::new();
    for (key, value) in entries {
        let key = key.to_string();
        let short = flow(value, paths)?;
        let deeper = format!("{indent}  ");
        lines.push(match &value.value {
            Value::Map(_) if indent.len() + key.len() + short.len() > LINE => {
                format!("{key}:\n{deeper}{}", block_step(value, &deeper, paths)?)
            }
            Value::List(items) if indent.len() + key.len() + short.len() > LINE => {
                let item = |item| Ok(format!("\n{deeper}- {}", block_step(item, &format!("{deeper}  "), paths)?));
                format!("{key}:{}", items.iter().map(item).collect::<io::Result<String>>()?)
            }
            _ => format!("{key}: {short}"),
        });
    }
    Ok(if lines.is_empty() { "{}".to_owned() } else { lines.join(&format!("\n{indent}")) })
}

pub fn flow(node: &Node, paths: Paths) -> io::Result<String> {
    let join = |parts: io::Result<Vec<String>>| parts.map(|parts| parts.join(", "));
    Ok(match &node.value {
        Value::Null => "null".to_owned(),
        Value::Scalar(_) if node.is_path() && !matches!(paths, Paths::AsWritten) => quoted(&moved_path(node, paths)?),
        Value::Scalar(text) => quoted(text),
        Value::List(items) => format!("[{}]", join(items.iter().map(|item| flow(item, paths)).collect())?),
        Value::Map(entries) if entries.is_empty() => "{}".to_owned(),
        Value::Map(entries) => {
            let entry = |(key, value): &(Node, Node)| Ok(format!("{key}: {}", flow(value, paths)?));
            format!("{{ {} }}", join(entries.iter().map(entry).collect())?)
        }
    })
}

pub fn moved_path(node: &Node, paths: Paths) -> io::Result<String> {
    let named = node.path().map_err(io::Error::other)?;
    // The file itself may be a link whose name, unlike its target's, tells its format.
    let file = match (named.parent().filter(|folder| !folder.as_os_str().is_empty()), named.file_name()) {
        (folder, Some(name)) => folder.unwrap_or(Path::new(".")).canonicalize()?.join(name),
        (_, None) => named.canonicalize()?,
    };
    let relative = match paths {
        Paths::From(folder) if Path::new(node.key()).is_relative() => {
            pathdiff::diff_paths(&file, folder.canonicalize()?).map(|path| Path::new(".").join(path))
        }
        _ => None,
    };
    let path = relative.unwrap_or(file).to_string_lossy().into_owned();
    Ok(path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(&path).to_owned())
}
