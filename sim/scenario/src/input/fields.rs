//! Maps with a fixed set of keys.

use super::{Error, Node, Result};

/// A map whose keys have been checked.
#[derive(Clone, Copy)]
pub struct Fields<'a>(&'a Node);

impl Node {
    /// This node as a map that has only known keys.
    pub fn fields<'k>(&self, known: impl IntoIterator<Item = &'k str> + Clone) -> Result<Fields<'_>> {
        match self.unknown_keys(known)?.into_iter().next() {
            Some(error) => Err(error),
            None => Ok(Fields(self)),
        }
    }

    /// An error for each key of this map that is not known.
    pub fn unknown_keys<'k>(&self, known: impl IntoIterator<Item = &'k str> + Clone) -> Result<Vec<Error>> {
        let keys = self.entries()?.iter().map(|(key, _)| key);
        let unknown = keys.filter(|key| !known.clone().into_iter().any(|name| name == key.key()));
        Ok(unknown.take(30).map(|key| key.unknown("key", known.clone())).collect())
    }

    /// An error that calls this word unknown, and suggests a known one.
    pub fn unknown<'k>(&self, what: &str, known: impl IntoIterator<Item = &'k str>) -> Error {
        let known: Vec<&str> = known.into_iter().collect();
        let is_slip = known.iter().any(|word| strsim::osa_distance(word, &self.key().to_lowercase()) <= 1);
        let word = if is_slip { self.mention_if(true) } else { self.mention() };
        self.error(format!("unknown {what} {word}")).suggesting(self.key(), known)
    }

    /// Reads the value of a key of this map, if it is there.
    pub fn read<'a, T>(&'a self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The value of a key that this map must have.
    pub fn need(&self, key: &str) -> Result<&Node> {
        self.get(key).ok_or_else(|| self.error(format!("`{key}` is missing")))
    }
}

impl std::ops::Deref for Fields<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.0
    }
}
