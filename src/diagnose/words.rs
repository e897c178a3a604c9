//! A log line as the words that all lines of its kind share.

use std::collections::{BTreeMap, BTreeSet};

/// A line is of a kind if it has this share of the kind's words, as releases word a line differently.
const LEAST_SHARE: f64 = 0.8;
/// A kind with fewer words must be there whole.
const FEW: usize = 5;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Words(BTreeSet<String>);

fn words(text: &str) -> impl Iterator<Item = String> {
    let tokens = text.split(|it: char| !it.is_alphanumeric()).filter(|it| it.len() > 1);
    tokens.filter(|it| it.chars().all(char::is_alphabetic)).map(str::to_lowercase)
}

/// The words of a simulated line, without the names of nodes, tables and loggers, which a real one has otherwise.
pub fn pattern(line: &str, names: &BTreeSet<String>) -> String {
    let is_name = |token: &&str| {
        let token = token.trim_matches(['.', ':']);
        token.contains(|it: char| it == '.' || it.is_ascii_digit()) || names.contains(token) || token.starts_with('\'')
    };
    let tokens = line.split([' ', '=', '"', '(', ')', '[', ']', '{', '}', ',']).filter(|token| !is_name(token));
    Vec::from_iter(indexmap::IndexSet::<String>::from_iter(tokens.flat_map(words))).join(" ")
}

impl Words {
    pub fn of_pattern(pattern: &str) -> Self {
        Self(pattern.split(' ').map(str::to_owned).collect())
    }

    /// Timestamps, a journal's prefix and the keys of JSON are only more words.
    pub fn of_line(line: &str) -> Self {
        let plain = anstream::adapter::strip_str(line).to_string();
        Self(words(&plain.replace("\\n", " ").replace("\\t", " ")).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    pub fn is_part_of(&self, pattern: &Self) -> bool {
        let shared = self.0.intersection(&pattern.0).count();
        shared > 1 && shared as f64 >= LEAST_SHARE * self.0.len() as f64
    }

    /// For each system, the pattern that fits it best.
    pub fn best_among<'a>(&self, patterns: &[Self], system: impl Fn(usize) -> &'a String) -> Vec<usize> {
        let mut best = BTreeMap::new();
        for (kind, pattern) in patterns.iter().enumerate() {
            let shared = pattern.0.iter().filter(|word| self.0.contains(*word)).count();
            let missing = pattern.0.len() - shared;
            if missing == 0 || pattern.0.len() >= FEW && shared as f64 >= LEAST_SHARE * pattern.0.len() as f64 {
                let fit = (shared - missing, kind);
                best.entry(system(kind)).and_modify(|known| *known = fit.max(*known)).or_insert(fit);
            }
        }
        best.into_values().map(|(_, kind)| kind).collect()
    }
}
