//! The fields of a node's state that somebody will read.

use serde_json::{Map, Value};

/// Which fields of [`System::describe`](crate::System::describe) are needed. An `expr` is evaluated at every change,
/// and reads only a few.
#[derive(Clone, Copy, Debug)]
pub enum Wanted<'a> {
    /// Every field.
    All,
    /// The fields of these names.
    Only(&'a [String]),
}

impl Wanted<'_> {
    /// Whether the field is needed.
    pub fn has(self, field: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.iter().any(|name| name == field),
        }
    }

    /// Builds those of the fields that are needed.
    pub fn build(self, fields: &[(&str, &dyn Fn() -> Value)]) -> Map<String, Value> {
        fields.iter().filter(|(name, _)| self.has(name)).map(|(name, value)| ((*name).to_owned(), value())).collect()
    }
}
