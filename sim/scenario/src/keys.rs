//! The keys of a scenario file, apart from those of its system and its words. The reader's checks and the schema both
//! come from here.

use crate::{Field, Figure, Kind};

const TEXTS: Kind = Kind::List(&Kind::Text);

/// The keys of a file or a variant.
pub const SCENARIO: &[Field] = &[
    Field::optional("name", Kind::Text, "For reports (default: the file's stem)"),
    Field::optional("description", Kind::Text, "For reports"),
    Field::optional("source", Kind::Text, "A public report, such as hashicorp/consul#23533"),
    Field::optional("assumes", TEXTS, "What is taken as given. Printed with the verdict"),
    Field::optional("network", Kind::Map(NETWORK), "The network between the hosts"),
    Field::optional("begin", Kind::Choice(&["settled", "stopped"]), "The state at time 0 (default settled)"),
    Field::optional("steps", Kind::Any, "The procedure"),
    Field::optional("invariants", Kind::Any, "Adjusts or adds invariants. The others stay on"),
    Field::optional("aftermath", Kind::Flag, "Look for latent damage after the last step (default true)"),
    Field::optional("budget", Kind::Map(BUDGET), "Bounds on the impact, judged as the invariant `budget`"),
    Field::optional("ignore", TEXTS, "Run as if these unmodelled settings had no effect"),
    Field::optional("zones", Kind::Count, "Spread the hosts over zone1, zone2, ..., which select them"),
    Field::optional("expect", Kind::Any, "What makes `run` exit 0 (default pass)"),
    Field::optional("seeds", Kind::Text, "A count from seed 0, or A..B with B left out (default 100)"),
    Field::optional("variants", Kind::Any, "Name to overlay. Maps merge; lists, scalars and `expect` are replaced"),
    Field::optional("explore", Kind::Map(EXPLORE), "What `explore` may try"),
];

pub(crate) const NETWORK: &[Field] = &[
    Field::optional("latency", Kind::Duration, "One-way latency (default 0.2ms..2ms)"),
    Field::optional("loss", Kind::Share, "Loss of datagrams (default 0%)"),
];

pub(crate) const BUDGET: &[Field] = &[
    bound(Figure::Outage),
    bound(Figure::LongestOutage),
    bound(Figure::ClientOutage),
    bound(Figure::Elections),
    bound(Figure::LeastTolerance),
];

const fn bound(figure: Figure) -> Field {
    Field::optional(figure.name(), if figure.is_time() { Kind::Text } else { Kind::Count }, figure.doc())
}

pub(crate) const EXPLORE: &[Field] = &[
    Field::optional("steps", TEXTS, "The verbs to try"),
    Field::optional("length", Kind::Text, "How many moves a procedure has (default 1..6)"),
    Field::optional("keep_quorum", Kind::Flag, "Never take down a majority (default true)"),
    Field::optional("moves", Kind::List(&Kind::Map(MOVE)), "Your own moves, in place of the system's"),
];

/// The keys of one of `explore`'s moves.
pub const MOVE: &[Field] = &[
    Field::required("on", Kind::Text, "The kind of target, such as `server`"),
    Field::optional("weight", Kind::Count, "How often it is drawn beside the others (default 1)"),
    Field::optional("careful", Kind::Flag, "Whether it is used under `keep_quorum` (default true)"),
    Field::optional("retires", Kind::Flag, "Whether its target is gone afterwards"),
    Field::optional("when", Kind::Any, "The step with which a careful operator waits for the moment"),
    Field::required("steps", Kind::Any, "Its steps, with placeholders such as `$node`"),
];

/// The keys of an entry under `invariants`.
pub const INVARIANT: &[Field] = &[
    Field::optional("holds", Kind::Condition, "The condition of an invariant of your own"),
    Field::optional("within", Kind::Duration, "How long it may be false at a stretch"),
];

/// The keys of `expect`.
pub const EXPECT: &[Field] = &[
    Field::optional("violates", Kind::Invariants, "Each of these breaks on at least one seed, or on `share` of them"),
    Field::optional("share", Kind::Share, "A share of the seeds, such as 90%..100%"),
    Field::optional("holds", Kind::Invariants, "These hold on every seed"),
    Field::optional("stuck", Kind::Flag, "Allow stuck runs"),
];

/// The keys that may stand beside a step's verb.
pub const MODIFIERS: &[Field] = &[
    Field::optional("name", Kind::Text, "The step's title in reports"),
    Field::optional("as", Kind::Text, "Bind a word to the nodes that the step acted on or made"),
    Field::optional("timeout", Kind::Duration, "The limit for whatever blocks (default 10m)"),
    Field::optional("measure", Kind::Text, "Record how long the step took under this label"),
    Field::optional("may_fail", Kind::Flag, "Go on if the step is refused or times out"),
    Field::optional("must_fail", Kind::Flag, "Success violates `assert`"),
    Field::optional("for", Kind::Duration, "How long `until` must hold, or how long a network fault lasts"),
];

/// The keys of some fields.
pub fn names(fields: &[Field]) -> impl Iterator<Item = &'static str> + Clone {
    fields.iter().map(|field| field.name)
}

/// Whether the key is one of [`MODIFIERS`].
pub fn is_modifier(key: &str) -> bool {
    names(MODIFIERS).any(|name| name == key)
}
