//! The definitions of verbs, conditions and invariants, as data for help and documentation.

use crate::plan::{Action, COMMON, Condition};
use crate::{Shape, System, Window, Word};

/// What a [`Section`] lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// What steps can do.
    Verbs,
    /// What steps can wait for.
    Conditions,
    /// What must hold.
    Invariants,
    /// The product's own settings, and what the model makes of them.
    Settings,
    /// The keys of `behaviour`.
    Switches,
    /// The releases that are modelled.
    Versions,
}

/// One word of the language.
#[derive(Clone, Debug)]
pub struct Definition {
    /// How it is spelt.
    pub name: String,
    /// What it means.
    pub doc: String,
    /// What follows a verb or condition.
    pub shape: Shape,
    /// An invariant's default, or the release of a switch.
    pub detail: String,
}

/// The words of one topic.
#[derive(Clone, Debug)]
pub struct Section {
    /// The system that has them, or `None` for all.
    pub system: Option<&'static str>,
    /// What they are.
    pub topic: Topic,
    /// The words.
    pub definitions: Vec<Definition>,
}

impl Definition {
    /// A word that takes no value.
    pub fn plain(name: impl ToString, detail: impl ToString, doc: impl ToString) -> Self {
        Self { name: name.to_string(), doc: doc.to_string(), shape: Shape::Bare, detail: detail.to_string() }
    }
}

/// The common sections, and then the system's own.
pub(crate) fn sections<S: System>() -> Vec<Section> {
    fn words<S: System, T>(words: &[Word<S, T>]) -> Vec<Definition> {
        words
            .iter()
            .map(|word| Definition { shape: word.shape, ..Definition::plain(word.name, "", word.doc) })
            .collect()
    }
    let invariants = S::INVARIANTS.iter().map(|invariant| match invariant.window {
        Window::Always => Definition::plain(invariant.name, "always", invariant.doc),
        Window::Within(window) => Definition::plain(invariant.name, format!("within {window}"), invariant.doc),
    });
    let common = [
        (Topic::Verbs, words(Action::<S>::WORDS)),
        (Topic::Conditions, words(Condition::<S>::WORDS)),
        (Topic::Invariants, COMMON.iter().map(|(name, _, doc)| Definition::plain(name, "on", doc)).collect()),
    ];
    let own = [
        (Topic::Verbs, words(S::VERBS)),
        (Topic::Conditions, words(S::CONDITIONS)),
        (Topic::Invariants, invariants.collect()),
    ];
    let common = common.into_iter().map(|(topic, definitions)| Section { system: None, topic, definitions });
    let own = own.into_iter().chain((S::BLOCK.reference)()).map(|(topic, definitions)| Section {
        system: Some(S::KEY),
        topic,
        definitions,
    });
    let of_platform = S::PLATFORM.into_iter().flat_map(|kind| {
        let topics = [(Topic::Verbs, words(kind.verbs)), (Topic::Conditions, words(kind.conditions))];
        let topics = topics.into_iter().chain((kind.block.reference)());
        topics.map(move |(topic, definitions)| Section { system: Some(kind.key), topic, definitions })
    });
    common.chain(own).chain(of_platform).filter(|section| !section.definitions.is_empty()).collect()
}
