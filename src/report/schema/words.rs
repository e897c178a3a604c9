//! The schemas of steps and conditions, from the definitions that the reader itself uses.

use churnsim_scenario::{Definition, Field, Kind, Shape, Topic, keys};
use serde_json::{Value, json};

use super::{Language, closed, described};

pub fn step(language: &Language) -> Value {
    let mut keys = properties(language, keys::MODIFIERS);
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

fn constant(word: &Definition) -> Value {
    json!({ "const": word.name, "description": word.doc })
}

fn argument(language: &Language, word: &Definition) -> Value {
    let schema = match word.shape {
        Shape::Bare => json!({ "type": "null" }),
        Shape::Value(kind) => value(language, kind),
        Shape::Optional(kind) => json!({ "anyOf": [value(language, kind), { "type": "null" }] }),
        Shape::Fields(fields) => {
            let mut map = closed(properties(language, fields));
            map["required"] = fields.iter().filter(|field| field.is_required).map(|field| field.name).collect();
            if word.shape.takes_bare_nodes() { json!({ "anyOf": [value(language, Kind::Nodes), map] }) } else { map }
        }
    };
    described(schema, &word.doc)
}

pub fn field(language: &Language, field: &Field) -> Value {
    described(value(language, field.kind), field.doc)
}

fn properties(language: &Language, fields: &[Field]) -> Value {
    fields.iter().map(|it| (it.name, field(language, it))).collect()
}

pub fn value(language: &Language, kind: Kind) -> Value {
    match kind {
        Kind::Nodes => one_or_many(json!({ "type": "string" })),
        Kind::Duration => json!({ "type": "string", "examples": ["30s", "5s..1m"] }),
        Kind::Share => json!({ "type": "string", "pattern": "%$" }),
        Kind::Count => json!({ "type": "integer", "minimum": 0 }),
        Kind::Flag => flag(),
        Kind::Text => text(),
        Kind::Choice(words) => json!({ "enum": words }),
        Kind::Steps => one_or_many(language.refer("step")),
        Kind::Condition => language.refer("condition"),
        Kind::MapOrPath => json!({ "type": ["object", "string", "array", "null"] }),
        Kind::List(item) => one_or_many(value(language, *item)),
        Kind::Map(fields) => closed(properties(language, fields)),
        Kind::Named(item) => json!({ "type": ["object", "null"], "additionalProperties": value(language, *item) }),
        Kind::Switches => {
            let switch =
                |it: &Definition| (it.name.clone(), described(text(), &format!("{} (since {})", it.doc, it.detail)));
            closed(language.words(Topic::Switches).map(switch).collect())
        }
        Kind::Invariants => {
            let names = language.words(Topic::Invariants).map(constant).chain([json!({ "type": "string" })]);
            one_or_many(json!({ "anyOf": names.collect::<Value>() }))
        }
        Kind::Any => json!({}),
    }
}

fn one_or_many(item: Value) -> Value {
    json!({ "anyOf": [{ "type": "array", "items": item }, item] })
}

/// churnsim reads every scalar as text, whatever type an editor gives it.
fn text() -> Value {
    json!({ "type": ["string", "number", "boolean"] })
}

pub fn flag() -> Value {
    json!({ "enum": [true, false, "on", "off", "yes", "no"] })
}
