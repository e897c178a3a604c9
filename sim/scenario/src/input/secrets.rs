//! Which values of a tree may hold credentials, and so never print.
//!
//! A reader withholds all that users paste from a product's own files, and discloses the values that it understands.
//! The two lists below catch what stands elsewhere, and no reader can disclose that.

use std::collections::BTreeSet;

use super::mention::{is_figure, is_word};
use super::source::{Mark, Scalar};
use super::{Node, Value};

/// A key that contains one of these has a secret for its value, however deeply nested.
const SECRET_KEYS: &[&str] =
    &["acl", "encrypt", "env", "files", "identity", "license", "password", "secret", "token", "users", "_key"];
/// A scalar that contains one of these may hold credentials.
const SECRET_TEXTS: &[&str] = &[
    "identified",
    "password",
    "provider=",
    "secret",
    "token=",
    "://",
    "mysql(",
    "postgresql(",
    "mongodb(",
    "redis(",
    "remote(",
    "remotesecure(",
    "s3(",
    "dbc(",
    "azure",
    "crypt(",
];
/// The keys of a scenario whose own keys are names that the user chose, such as `enough_users`.
const NAMING_KEYS: [&str; 3] = ["clusters", "invariants", "variants"];

fn mentions(text: &str, words: &[&str]) -> bool {
    let mut text = text.to_ascii_lowercase();
    // SQL may put a space before the bracket of an engine's or a function's arguments.
    let has_literal = text.contains('\'');
    text.retain(|letter| !(has_literal && letter.is_whitespace()));
    words.iter().any(|word| text.contains(word))
}

impl Node {
    /// Whether this is a scalar that must never print.
    pub fn is_secret(&self) -> bool {
        self.is_secret || self.as_text().is_some() && self.span.mark() == Some(Mark::Withheld)
    }

    /// Makes a secret of each text within this node, in all its copies. A reader does so where the user may write
    /// anything. Short numbers, flags and ordinary keys still print.
    pub fn withhold(&self) {
        match &self.value {
            Value::Scalar(_) if !self.is_plain_value() => self.span.raise_mark(Mark::Withheld),
            Value::List(items) => items.iter().for_each(Self::withhold),
            Value::Map(entries) => {
                for (key, value) in entries {
                    // A key without a value is what is left of `key:value`, or of a value with a comma in it.
                    if value.is_null() && !value.is_spelt_out() || !is_word(key.key()) {
                        key.withhold();
                    }
                    value.withhold();
                }
            }
            Value::Null | Value::Scalar(_) => {}
        }
    }

    /// Lets this scalar, or those in this list, print though they were withheld. A reader does so once it has
    /// understood them.
    pub fn disclose(&self) {
        let scalars = self.one_or_many().iter().filter(|item| item.as_text().is_some() && !item.is_secret);
        scalars.for_each(|scalar| scalar.span.raise_mark(Mark::Disclosed));
    }

    fn is_plain_value(&self) -> bool {
        let is_number = self.key().len() <= 10 && self.key().parse::<f64>().is_ok();
        is_number || self.flag().is_ok()
    }

    /// Whether an empty value is written as `null`.
    fn is_spelt_out(&self) -> bool {
        let written = self.span.source.text().get(self.span.range.clone()).unwrap_or_default();
        written.eq_ignore_ascii_case("null") || written == "~"
    }

    /// Every key and value in this tree, and whether an error may quote it.
    pub(super) fn scalars(&self, found: &mut Vec<Scalar>) {
        let scalar = |node: &Self, is_plain: bool| Scalar { range: node.span.range.clone(), is_plain };
        match &self.value {
            Value::Null => found.push(scalar(self, self.is_spelt_out())),
            Value::Scalar(text) => {
                found.push(scalar(self, !self.is_secret && (is_figure(text) || self.flag().is_ok())))
            }
            Value::List(items) => items.iter().for_each(|item| item.scalars(found)),
            Value::Map(entries) => {
                for (key, value) in entries {
                    found.push(scalar(key, is_word(key.key()) && !value.is_null()));
                    value.scalars(found);
                }
            }
        }
    }

    /// Marks what its own text or keys make secret. The nodes within it have been marked already.
    pub(super) fn mark_secrets(&mut self) {
        self.is_secret = self.as_text().is_some_and(|text| mentions(text, SECRET_TEXTS));
        let Value::Map(entries) = &mut self.value else { return };
        for (key, value) in entries {
            // A key without a value is what is left of `password:abc`.
            key.is_secret = value.is_null() && key.key().contains([':', '=']);
            if mentions(key.key(), SECRET_KEYS) {
                value.for_each_value(&mut |node| node.is_secret = node.as_text().is_some());
            } else if let (true, Value::Map(named)) = (NAMING_KEYS.contains(&key.key()), &mut value.value) {
                let definitions = named.iter_mut().map(|(_, definition)| definition).filter(|it| it.is_map());
                definitions.for_each(|definition| definition.for_each_value(&mut Self::mark_secrets));
            }
        }
    }

    /// Makes a secret of every alias of one.
    pub(super) fn spread_secrets(&mut self) {
        let places: BTreeSet<usize> = self.secrets().iter().map(|secret| secret.span.range.start).collect();
        self.for_each_value(&mut |node| {
            node.is_secret = node.as_text().is_some() && places.contains(&node.span.range.start);
        });
    }

    /// The secret scalars in this tree.
    fn secrets(&self) -> Vec<&Self> {
        match &self.value {
            Value::List(items) => items.iter().flat_map(Self::secrets).collect(),
            Value::Map(entries) => entries.iter().flat_map(|(_, value)| value.secrets()).collect(),
            _ => self.is_secret.then_some(self).into_iter().collect(),
        }
    }

    /// Visits the values within the node, and then the node.
    fn for_each_value(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.for_each_value(visit)),
            Value::Map(entries) => entries.iter_mut().for_each(|(_, value)| value.for_each_value(visit)),
            Value::Null | Value::Scalar(_) => {}
        }
        visit(self);
    }
}

#[cfg(test)]
mod tests {
    use crate::{Setting, Source};

    fn shown(yaml: &str) -> String {
        Source::new("a.yaml", yaml).document().unwrap().to_string()
    }

    #[test]
    fn an_alias_of_a_secret_is_one_too() {
        assert_eq!(shown("{ encrypt: &k abc, value: *k }"), "{ encrypt: REDACTED, value: REDACTED }");
        assert_eq!(shown("{ value: &k abc, encrypt: *k }"), "{ value: REDACTED, encrypt: REDACTED }");
    }

    #[test]
    fn a_name_that_the_user_chose_hides_nothing() {
        assert_eq!(
            shown("variants: { acl-on: { token: abc, invariants: { enough_users: { within: 30s } } } }"),
            "{ variants: { acl-on: { token: REDACTED, invariants: { enough_users: { within: 30s } } } } }"
        );
        let set = |text: &str| text.parse::<Setting>().unwrap().to_string();
        assert_eq!(set("invariants.enough_users.within=1m"), "invariants.enough_users.within=1m");
        assert_eq!(set("variants.acl-on.acl.name=abc"), "variants.acl-on.acl.name=REDACTED");
    }
}
