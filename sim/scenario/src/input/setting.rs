//! `--set KEY.PATH=VALUE`.

use std::fmt;
use std::str::FromStr;

use super::mention::is_key;
use super::{Error, Node, Result, Source, Value};

/// A change to one value of a scenario.
#[derive(Clone, Debug)]
pub struct Setting {
    path: Vec<Node>,
    value: Node,
}

impl FromStr for Setting {
    type Err = Error;

    /// A number in the path indexes a list from 0, and `\.` is a dot within a key. The value is YAML.
    fn from_str(text: &str) -> Result<Self> {
        let (path, value) = text.split_once('=').ok_or_else(|| Error::new("--set takes KEY.PATH=VALUE"))?;
        let parts: Vec<String> =
            path.replace("\\.", "\0").split('.').map(|key| key.trim().replace('\0', ".")).collect();
        // A secret that ends in `=` is split like a setting, and would pass for its path.
        let is_plain = parts.iter().all(|key| is_key(key));
        let place = if is_plain { format!("--set {path}") } else { "--set".to_owned() };
        let key = |text: String| Node::new(Value::Scalar(text), Source::new(&place, "").span(0..0));
        let keys: Vec<Node> = parts.into_iter().map(key).collect();
        let span = keys[0].span.clone();
        if keys.len() > crate::limits::YAML_DEPTH {
            return Err(Error::new("the path of --set is nested too deeply"));
        }
        let value = Source::new(&place, value).documents()?.into_iter().next();
        // Passing through the keys marks the value as secret if they would in a file.
        let wrap = |value, key: &Node| Node::new(Value::Map(vec![(key.clone(), value)]), span.clone());
        let file = keys.iter().rev().fold(value.unwrap_or_else(|| Node::new(Value::Null, span.clone())), wrap);
        let value = keys.iter().fold(file, |mut map, key| map.remove(key.key()).expect("the key was just put in"));
        Ok(Self { path: keys, value })
    }
}

impl Setting {
    /// Whether the path begins with that key.
    pub(crate) fn is_under(&self, key: &str) -> bool {
        self.path[0].key() == key
    }

    /// Merges the value into the tree as a variant would, and creates the maps that lead to it.
    pub(crate) fn apply(&self, root: &mut Node) -> Result<()> {
        let mut node = root;
        for key in &self.path {
            if !matches!(node.value, Value::Map(_) | Value::List(_)) {
                *node = Node::new(Value::Map(Vec::new()), key.span.clone());
            }
            node = match &mut node.value {
                Value::List(items) => {
                    let missing =
                        key.error(format!("{} is no index, from 0, of this list of {}", key.mention(), items.len()));
                    key.key().parse().ok().and_then(|index: usize| items.get_mut(index)).ok_or(missing)?
                }
                Value::Map(entries) => {
                    let index = entries.iter().position(|(known, _)| known.key() == key.key()).unwrap_or_else(|| {
                        entries.push((key.clone(), Node::new(Value::Null, key.span.clone())));
                        entries.len() - 1
                    });
                    &mut entries[index].1
                }
                _ => unreachable!("it was just made a map"),
            };
        }
        match self.path.as_slice() {
            [key] if key.key() == "expect" => *node = self.value.clone(),
            _ => node.merge(&self.value),
        }
        Ok(())
    }
}

/// Writes what [`Setting::from_str`] reads, with secrets blanked.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<String> = self.path.iter().map(|key| key.key().replace('.', "\\.")).collect();
        write!(f, "{}={}", keys.join("."), self.value)
    }
}
