//! Users' own config files and directories.

use std::path::Path;
use std::sync::Arc;

use churnsim_scenario::{Node, Result, Source, Value};

use super::hcl::{self, Syntax};

const MAX_FILES: usize = 1000;

/// The maps that a value stands for: itself, a file's content, or that of a directory's files in order of name.
/// Their values are withheld, as any of them can be a key or a token.
pub fn load(node: &Node) -> Result<Vec<Node>> {
    let mut maps = maps_of(node)?;
    maps.iter().for_each(Node::withhold);
    maps.iter_mut().for_each(fold_keys);
    Ok(maps)
}

/// The products take keys in any letter case.
fn fold_keys(node: &mut Node) {
    match &mut node.value {
        Value::Map(entries) => {
            for (key, value) in entries {
                key.value = Value::Scalar(key.key().to_lowercase());
                fold_keys(value);
            }
        }
        Value::List(items) => items.iter_mut().for_each(fold_keys),
        Value::Null | Value::Scalar(_) => {}
    }
}

fn maps_of(node: &Node) -> Result<Vec<Node>> {
    if node.as_text().is_none() {
        return Ok(vec![node.clone()]);
    }
    let path = node.path()?;
    if !path.is_dir() {
        return Ok(vec![read_file(&path).map_err(|error| error.or_at(&node.span))?]);
    }
    let listing =
        std::fs::read_dir(&path).map_err(|error| node.error(format!("cannot read {}: {error}", path.display())))?;
    let mut files: Vec<_> =
        listing.flatten().map(|entry| entry.path()).filter(|path| path.is_file() && is_config(path)).collect();
    if files.is_empty() || files.len() > MAX_FILES {
        return Err(node.error(format!("{} must hold from 1 to {MAX_FILES} .hcl or .json files", path.display())));
    }
    files.sort();
    files.iter().map(|file| read_file(file).map_err(|error| error.or_at(&node.span))).collect()
}

/// These files hold keys and tokens, so errors in them give a place but quote no line.
fn read_file(path: &Path) -> Result<Node> {
    parse(&Source::read(path)?)
}

/// Reads a config file's text into a map.
pub fn parse(source: &Arc<Source>) -> Result<Node> {
    let is_json = has_extension(source.path(), "json") || source.text().trim_start().starts_with('{');
    hcl::parse(source, if is_json { Syntax::Json } else { Syntax::Hcl })
}

/// Whether a product that reads a directory takes this file.
pub fn is_config(path: &Path) -> bool {
    has_extension(path, "hcl") || has_extension(path, "json")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
