//! The definition of a verb or condition: how it is written, what it means, and how it is read.

use crate::{Node, Reader, Result, System, Value};

/// What a value must be.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// A handle, a group, a bound word, or a list of those.
    Nodes,
    /// A duration, or `A..B`.
    Duration,
    /// A percentage.
    Share,
    /// A whole number.
    Count,
    /// `true` or `false`.
    Flag,
    /// Any text.
    Text,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// A list of steps.
    Steps,
    /// A condition.
    Condition,
    /// A map, or the path of a file that holds one.
    MapOrPath,
    /// A list of values of one kind.
    List(&'static Kind),
    /// A map with these keys.
    Map(&'static [Field]),
    /// A map from names of the user's choice.
    Named(&'static Kind),
    /// A map from the system's switches to `on` or `off`.
    Switches,
    /// Names of invariants.
    Invariants,
    /// Whatever its reader takes.
    Any,
}

/// One key of a map.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The key.
    pub name: &'static str,
    /// What its value must be.
    pub kind: Kind,
    /// Whether it must be given.
    pub is_required: bool,
    /// What it means, and its default.
    pub doc: &'static str,
}

impl Field {
    /// The nodes that a verb acts on.
    pub const NODE: Self = Self::required("node", Kind::Nodes, "The nodes to act on, all at once");

    /// A key that must be given.
    pub const fn required(name: &'static str, kind: Kind, doc: &'static str) -> Self {
        Self { name, kind, is_required: true, doc }
    }

    /// A key that may be left out.
    pub const fn optional(name: &'static str, kind: Kind, doc: &'static str) -> Self {
        Self { name, kind, is_required: false, doc }
    }
}

/// What follows a word.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Nothing.
    Bare,
    /// One value.
    Value(Kind),
    /// One value, or nothing.
    Optional(Kind),
    /// A map. If its first key is `node` and no other is required, the nodes may stand bare in its place.
    Fields(&'static [Field]),
}

impl Shape {
    /// Just the nodes to act on.
    pub const NODE: Self = Self::Fields(&[Field::NODE]);

    /// Whether `word: s1` means `word: { node: s1 }`.
    pub fn takes_bare_nodes(self) -> bool {
        matches!(self, Self::Fields([first, rest @ ..]) if first.name == "node" && !rest.iter().any(|f| f.is_required))
    }
}

/// A verb or a condition of the system `S`, which is read into a `T`.
pub struct Word<S: System, T> {
    /// How it is spelt.
    pub name: &'static str,
    /// What it means.
    pub doc: &'static str,
    /// What follows it.
    pub shape: Shape,
    /// Reads what follows it, which has been checked for unknown and missing keys.
    pub read: fn(&mut Reader<S>, &Args) -> Result<T>,
}

/// What follows a word: its one value, or the map of its fields.
pub type Args = Node;

impl<S: System, T> Word<S, T> {
    /// Checks `value` against the word's shape and reads it. `word` is where the word stands.
    pub(crate) fn parse(&self, reader: &mut Reader<S>, word: &Node, value: Option<&Node>) -> Result<T> {
        let name = self.name;
        let nothing = Node::new(Value::Null, word.span.clone());
        let value = value.filter(|value| !value.is_null());
        match (self.shape, value) {
            (Shape::Bare, Some(value)) => {
                Err(value.error(format!("`{name}` takes no value")).help(format!("write just `{name}`")))
            }
            (Shape::Value(_), None) => Err(word.error(format!("`{name}` needs a value")).help(self.doc)),
            (Shape::Fields(_), Some(value)) if !value.is_map() && self.shape.takes_bare_nodes() => {
                let key = Node::new(Value::Scalar("node".into()), value.span.clone());
                (self.read)(reader, &Node::new(Value::Map(vec![(key, value.clone())]), value.span.clone()))
            }
            (Shape::Fields(fields), value) => {
                let value = value.unwrap_or(&nothing);
                let names = fields.iter().map(|field| field.name);
                let keys =
                    || format!("`{name}` takes {{ {}: ... }}", names.clone().collect::<Vec<_>>().join(": ..., "));
                value.entries().map_err(|error| error.help(keys()))?;
                value.fields(names.clone())?;
                let is_given = |name| value.get(name).is_some();
                match fields.iter().find(|field| field.is_required && !is_given(field.name)) {
                    Some(field) => Err(word.error(format!("`{name}` needs `{}`", field.name)).help(field.doc)),
                    None => (self.read)(reader, value),
                }
            }
            (_, value) => (self.read)(reader, value.unwrap_or(&nothing)),
        }
    }
}
