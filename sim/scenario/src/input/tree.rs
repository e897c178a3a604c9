//! A tree of untyped values. A scalar stays text until its reader says what it is, so `1.10` is never 1.1.

use std::fmt;
use std::path::PathBuf;

use churnsim_engine::Digest;

use super::mention::{is_figure, is_path};
use super::{Error, Result, Span};

/// A value, and where it stands in the input.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value.
    pub value: Value,
    /// Its place.
    pub span: Span,
    pub(super) is_secret: bool,
    /// If it is written as an alias, where that stands. `span` is then the place of the anchor's value.
    pub alias: Option<std::ops::Range<usize>>,
}

/// The shapes that a value can have.
#[derive(Clone, Debug)]
pub enum Value {
    /// Nothing.
    Null,
    /// A word, number or text.
    Scalar(String),
    /// A list.
    List(Vec<Node>),
    /// A map, in the order written. Its keys are distinct scalars.
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// A node. Values under keys such as `encrypt` or `password` become secret, and never print.
    pub fn new(value: Value, span: Span) -> Self {
        let mut node = Self { value, span, is_secret: false, alias: None };
        node.mark_secrets();
        node
    }

    /// An error at this node.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.span.error(message)
    }

    /// An error that says what was expected in place of this node.
    pub fn expected(&self, what: &str) -> Error {
        self.error(match &self.value {
            Value::Null => format!("expected {what}, found nothing"),
            Value::Scalar(text) if is_figure(text) => format!("expected {what}, found {}", self.mention()),
            Value::Scalar(_) => format!("expected {what}, found other text"),
            Value::List(_) => format!("expected {what}, found a list"),
            Value::Map(_) => format!("expected {what}, found a map"),
        })
    }

    /// Whether the node is empty.
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Whether the node is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The text, if this is a scalar.
    pub fn as_text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// The text of a map's key.
    pub fn key(&self) -> &str {
        self.as_text().unwrap_or_default()
    }

    /// The text of a scalar.
    pub fn text(&self) -> Result<&str> {
        self.as_text().ok_or_else(|| self.expected("text"))
    }

    /// A path, relative to the file in which it stands.
    pub fn path(&self) -> Result<PathBuf> {
        let text = self.as_text().ok_or_else(|| self.expected("a path"))?;
        let path = self.span.path().parent().map_or_else(|| text.into(), |folder| folder.join(text));
        // Errors name the file, and so must not get the content of one that was pasted in its place.
        if !is_path(text) && !path.exists() {
            let help =
                "a text here is a path, from this file's folder; inline settings are a map, as in `{ key: value }`";
            return Err(self.error("there is no such file or directory").help(help));
        }
        self.span.source.paths().insert(self.span.range.start);
        self.disclose();
        Ok(path)
    }

    /// Whether this is a scalar that has been read with [`Node::path`].
    pub fn is_path(&self) -> bool {
        self.as_text().is_some() && self.span.source.paths().contains(&self.span.range.start)
    }

    /// The items of a list. Nothing is an empty list.
    pub fn list(&self) -> Result<&[Self]> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Null => Ok(&[]),
            _ => Err(self.expected("a list")),
        }
    }

    /// The items of a list, or else the node itself.
    pub fn one_or_many(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            Value::Null => &[],
            Value::Scalar(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    /// The keys and values of a map. Nothing is an empty map.
    pub fn entries(&self) -> Result<&[(Self, Self)]> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(self.expected("a map")),
        }
    }

    /// The value of a key, if this is a map that has it and it is not empty.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(entries) = &self.value else { return None };
        let (_, value) = entries.iter().find(|(name, _)| name.key() == key)?;
        Some(value).filter(|value| !value.is_null())
    }

    /// The value of a key, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Value::Map(entries) = &mut self.value else { return None };
        entries.iter_mut().find(|(name, _)| name.key() == key).map(|(_, value)| value)
    }

    /// A fingerprint of the content, secrets included. The order of a map's keys does not count.
    pub fn digest(&self) -> Digest {
        match &self.value {
            Value::Null => Digest::default(),
            Value::Scalar(text) => Digest::of(text),
            Value::List(items) => items.iter().fold(Digest::of("["), |list, item| list.with(item.digest().value())),
            Value::Map(entries) => {
                let entry = |(key, value): &(Self, Self)| key.digest().with(value.digest().value()).with(0).value();
                Digest::of("{").with(entries.iter().map(entry).fold(0, u64::wrapping_add))
            }
        }
    }

    /// The value at the end of a path of keys.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, |node, key| node.get(key))
    }

    /// Takes a key out of a map.
    pub fn remove(&mut self, key: &str) -> Option<Self> {
        let Value::Map(entries) = &mut self.value else { return None };
        let index = entries.iter().position(|(name, _)| name.key() == key)?;
        Some(entries.remove(index).1)
    }

    /// Lays another tree over this one: maps merge, and anything else is replaced.
    pub fn merge(&mut self, overlay: &Self) {
        let (Value::Map(entries), Value::Map(changes)) = (&mut self.value, &overlay.value) else {
            *self = overlay.clone();
            return;
        };
        for (key, value) in changes {
            match entries.iter_mut().find(|(known, _)| known.key() == key.key()) {
                Some((_, known)) => known.merge(value),
                None => entries.push((key.clone(), value.clone())),
            }
        }
    }
}

/// Writes YAML on one line, with secrets blanked.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Value::Null => f.write_str("null"),
            Value::Scalar(_) if self.is_secret() => f.write_str("REDACTED"),
            Value::Scalar(text) => f.write_str(&quoted(text)),
            Value::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
            Value::Map(entries) if entries.is_empty() => f.write_str("{}"),
            Value::Map(entries) => {
                let entries: Vec<String> = entries.iter().map(|(key, value)| format!("{key}: {value}")).collect();
                write!(f, "{{ {} }}", entries.join(", "))
            }
        }
    }
}

/// The text as a YAML scalar: in quotes, unless YAML reads it back unchanged without.
pub fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_alphanumeric() || "./".contains(first))
        && text.chars().all(|letter| letter.is_alphanumeric() || "_-./% ".contains(letter))
        && !text.ends_with(' ')
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
