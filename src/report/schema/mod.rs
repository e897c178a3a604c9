//! The JSON Schema of a scenario file, for completion and hover text in editors. `check` is stricter.

mod words;

use churnsim_scenario::{Definition, Kind, Section, Systems, Topic, keys};
use serde_json::{Map, Value, json};

/// One system's share of the reference, the common words included.
struct Language<'a> {
    system: &'static str,
    platform: Option<&'static str>,
    sections: &'a [Section],
}

impl Language<'_> {
    fn words(&self, topic: Topic) -> impl Iterator<Item = &Definition> {
        let is_own =
            |section: &&Section| section.system.is_none_or(|key| key == self.system || Some(key) == self.platform);
        let sections = self.sections.iter().filter(is_own).filter(move |section| section.topic == topic);
        // A system's word goes before its platform's of the same name.
        let mut seen = std::collections::BTreeSet::new();
        sections.flat_map(|section| &section.definitions).filter(move |word| seen.insert(&word.name))
    }

    /// Points to one of this system's definitions.
    fn refer(&self, name: &str) -> Value {
        json!({ "$ref": format!("#/definitions/{}.{name}", self.system) })
    }
}

pub fn schema(systems: &Systems) -> Value {
    let sections = systems.reference();
    let mut properties = json!({});
    let mut definitions = Map::new();
    let mut choices = Vec::new();
    for (system, block) in systems.blocks() {
        let language = Language { system, platform: systems.platform_of(system), sections: &sections };
        let own = [
            ("step", words::step(&language)),
            ("condition", words::condition(&language)),
            ("procedure", procedure(&language)),
        ];
        definitions.extend(own.map(|(name, schema)| (format!("{system}.{name}"), schema)));
        // No key is required, because a variant gives only what it changes.
        let kind = if block.keys.is_empty() { Kind::Any } else { Kind::Map(block.keys) };
        properties[system] = described(words::value(&language, kind), block.doc);
        let variants = json!({ "additionalProperties": language.refer("procedure") });
        let then = json!({ "allOf": [language.refer("procedure"), { "properties": { "variants": variants } }] });
        choices.push(json!({ "if": { "required": [system] }, "then": then }));
    }
    let common = Language { system: "", platform: None, sections: &[] };
    for (platform, block) in systems.platforms() {
        properties[platform] = described(words::value(&common, Kind::Map(block.keys)), block.doc);
    }
    keys::SCENARIO.iter().for_each(|field| properties[field.name] = words::field(&common, field));
    properties["variants"]["type"] = json!(["object", "null"]);
    properties["variants"]["additionalProperties"] = json!({ "$ref": "#/definitions/keys" });
    definitions.insert("keys".to_owned(), closed(properties));
    choices.push(json!({ "$ref": "#/definitions/keys" }));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "churnsim scenario",
        "type": "object",
        "oneOf": systems.keys().map(|system| json!({ "required": [system] })).collect::<Value>(),
        "allOf": choices,
        "definitions": definitions,
    })
}

/// The keys whose values use a system's words.
fn procedure(language: &Language) -> Value {
    let own = words::value(language, Kind::Map(keys::INVARIANT));
    let setting = json!({ "anyOf": [{ "const": "always" }, words::flag(), own] });
    let settings = language.words(Topic::Invariants).map(|word| {
        (word.name.clone(), described(setting.clone(), &format!("{} (default: {})", word.doc, word.detail)))
    });
    let expect = words::value(language, Kind::Map(keys::EXPECT));
    json!({ "properties": {
        "steps": { "type": ["array", "null"], "items": language.refer("step") },
        "invariants": { "properties": settings.collect::<Value>(), "additionalProperties": setting },
        "expect": { "anyOf": [{ "const": "pass", "description": "Every seed passes" }, expect] },
    } })
}

/// A map with only these keys.
fn closed(properties: Value) -> Value {
    json!({ "type": ["object", "null"], "properties": properties, "additionalProperties": false })
}

fn described(mut schema: Value, doc: &str) -> Value {
    // Draft 7 ignores whatever stands beside a `$ref`.
    if schema.get("$ref").is_some() {
        schema = json!({ "allOf": [schema] });
    }
    schema["description"] = doc.into();
    schema
}
