//! The schemas of steps and conditions, from the definitions that the reader itself uses.

use churnsim_scenario::{Definition, Kind, Shape, Topic};
use serde_json::{Value, json};

use super::{Language, closed, described};

pub fn step(language: &Language) -> Value {
    let mut keys = json!({
        "name": described(text(), "The step's title in reports"),
        "as": described(text(), "Bind a word to the nodes that the step acted on or made"),
        "timeout": described(duration(), "The limit for whatever blocks (default 10m)"),
        "measure": described(text(), "Record how long the step took under this label"),
        "may_fail": described(flag(), "Go on if the step is refused or times out"),
        "must_fail": described(flag(), "Success violates `assert`"),
        "for": described(duration(), "How long `until` must hold, or how long a network fault lasts"),
    });
    let verbs = || language.words(Topic::Verbs);
    verbs().for_each(|verb| keys[&verb.name] = argument(language, verb));
    let mut map = closed(keys);
    map["type"] = "object".into();
    json!({ "anyOf": verbs().filter(|verb| stands_alone(verb)).map(constant).chain([map]).collect::<Value>() })
}

pub fn condition(language: &Language) -> Value {
    let conditions = || language.words(Topic::Conditions);
    let mut map = closed(conditions().map(|word| (word.name.clone(), argument(language, word))).collect());
    map["maxProperties"] = 1.into();
    let bare = conditions().filter(|word| stands_alone(word)).chain(language.words(Topic::Invariants)).map(constant);
    let own_invariant = json!({ "type": "string" });
    json!({ "anyOf": bare.chain([own_invariant, map]).collect::<Value>() })
}

fn stands_alone(word: &Definition) -> bool {
    match word.shape {
        Shape::Bare | Shape::Optional(_) => true,
        Shape::Value(_) => false,
        Shape::Fields(fields) => !fields.iter().any(|field| field.is_required),
    }
}

pub fn constant(word: &Definition) -> Value {
    json!({ "const": word.name, "description": word.doc })
}

fn argument(language: &Language, word: &Definition) -> Value {
    let schema = match word.shape {
        Shape::Bare => json!({ "type": "null" }),
        Shape::Value(kind) => value(language, kind),
        Shape::Optional(kind) => json!({ "anyOf": [value(language, kind), { "type": "null" }] }),
        Shape::Fields(fields) => {
            let keys = fields.iter().map(|field| (field.name, described(value(language, field.kind), field.doc)));
            let mut map = closed(keys.collect());
            map["required"] = fields.iter().filter(|field| field.is_required).map(|field| field.name).collect();
            if word.shape.takes_bare_nodes() { json!({ "anyOf": [value(language, Kind::Nodes), map] }) } else { map }
        }
    };
    described(schema, &word.doc)
}

fn value(language: &Language, kind: Kind) -> Value {
    match kind {
        Kind::Nodes => one_or_many(json!({ "type": "string" })),
        Kind::Duration => duration(),
        Kind::Share => share(),
        Kind::Count => count(),
        Kind::Flag => flag(),
        Kind::Text => text(),
        Kind::Choice(words) => json!({ "enum": words }),
        Kind::Steps => one_or_many(language.refer("step")),
        Kind::Condition => language.refer("condition"),
        Kind::MapOrPath => map_or_path(),
        Kind::List(item) => one_or_many(value(language, *item)),
    }
}

pub fn one_or_many(item: Value) -> Value {
    json!({ "anyOf": [{ "type": "array", "items": item }, item] })
}

/// churnsim reads every scalar as text, whatever type an editor gives it.
pub fn text() -> Value {
    json!({ "type": ["string", "number", "boolean"] })
}

pub fn count() -> Value {
    json!({ "type": "integer", "minimum": 0 })
}

pub fn flag() -> Value {
    json!({ "enum": [true, false, "on", "off", "yes", "no"] })
}

pub fn duration() -> Value {
    json!({ "type": "string", "examples": ["30s", "5s..1m"] })
}

pub fn share() -> Value {
    json!({ "type": "string", "pattern": "%$" })
}

pub fn map_or_path() -> Value {
    json!({ "type": ["object", "string", "array", "null"] })
}
