//! The JSON Schema of a scenario file, for completion and hover text in editors. `check` is stricter.

mod blocks;
mod words;

use churnsim_scenario::{Definition, Figure, Section, Systems, Topic};
use serde_json::{Map, Value, json};

/// One system's share of the reference, the common words included.
struct Language<'a> {
    system: &'static str,
    sections: &'a [Section],
}

impl Language<'_> {
    fn words(&self, topic: Topic) -> impl Iterator<Item = &Definition> {
        let is_own = |section: &&Section| section.system.is_none_or(|system| system == self.system);
        let sections = self.sections.iter().filter(is_own).filter(move |section| section.topic == topic);
        sections.flat_map(|section| &section.definitions)
    }

    /// Points to one of this system's definitions.
    fn refer(&self, name: &str) -> Value {
        json!({ "$ref": format!("#/definitions/{}.{name}", self.system) })
    }
}

pub fn schema(systems: &Systems) -> Value {
    let sections = systems.reference();
    let (mut properties, mut definitions, mut choices) = (common_keys(), Map::new(), Vec::new());
    for system in systems.keys() {
        let language = Language { system, sections: &sections };
        let own = [
            ("step", words::step(&language)),
            ("condition", words::condition(&language)),
            ("procedure", procedure(&language)),
        ];
        definitions.extend(own.map(|(name, schema)| (format!("{system}.{name}"), schema)));
        properties[system] = blocks::block(&language);
        let variants = json!({ "additionalProperties": language.refer("procedure") });
        let then = json!({ "allOf": [language.refer("procedure"), { "properties": { "variants": variants } }] });
        choices.push(json!({ "if": { "required": [system] }, "then": then }));
    }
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

/// The keys of a file or a variant, as far as they are the same in every system.
fn common_keys() -> Value {
    let network = closed(json!({
        "latency": described(words::duration(), "One-way latency (default 0.2ms..2ms)"),
        "loss": described(words::share(), "Loss of datagrams (default 0%)"),
    }));
    let explore = closed(json!({
        "steps": { "type": "array", "description": "The verbs to try" },
        "length": described(words::text(), "How many moves a procedure has (default 1..6)"),
        "keep_quorum": described(words::flag(), "Never take down a majority (default true)"),
        "moves": { "type": "array", "description": "Your own moves, in place of the system's" },
    }));
    let bound = |figure: Figure| {
        (figure.name(), described(if figure.is_time() { words::text() } else { words::count() }, figure.doc()))
    };
    let budget = closed(Figure::ALL.into_iter().map(bound).collect());
    json!({
        "name": described(words::text(), "For reports (default: the file's stem)"),
        "description": described(words::text(), "For reports"),
        "source": described(words::text(), "A public report, such as hashicorp/consul#23533"),
        "assumes": described(words::one_or_many(words::text()), "What is taken as given. Printed with the verdict"),
        "network": described(network, "The network between the hosts"),
        "begin": { "enum": ["settled", "stopped"], "description": "The state at time 0 (default settled)" },
        "steps": { "description": "The procedure" },
        "invariants": { "description": "Adjusts or adds invariants. The others stay on" },
        "aftermath": described(words::flag(), "Look for latent damage after the last step (default true)"),
        "budget": described(budget, "Bounds on the impact. A seed beyond one violates the invariant `budget`"),
        "ignore": described(words::one_or_many(words::text()), "Run as if these unmodelled settings had no effect"),
        "zones": described(words::count(), "Spread the hosts over zone1, zone2, ..., which select them"),
        "expect": { "description": "What makes `run` exit 0 (default pass)" },
        "seeds": described(words::text(), "A count from seed 0, or A..B with B left out (default 100)"),
        "variants": {
            "type": ["object", "null"],
            "additionalProperties": { "$ref": "#/definitions/keys" },
            "description": "Name to overlay on this file. Maps merge; lists, scalars and `expect` are replaced",
        },
        "explore": described(explore, "What `explore` may try"),
    })
}

/// The keys whose values use a system's words.
fn procedure(language: &Language) -> Value {
    let own = closed(json!({
        "holds": described(language.refer("condition"), "The condition of an invariant of your own"),
        "within": described(words::duration(), "How long it may be false at a stretch"),
    }));
    let setting = json!({ "anyOf": [{ "const": "always" }, words::flag(), own] });
    let invariants = || language.words(Topic::Invariants);
    let settings = invariants().map(|word| {
        (word.name.clone(), described(setting.clone(), &format!("{} (default: {})", word.doc, word.detail)))
    });
    let names = invariants().map(words::constant).chain([json!({ "type": "string" })]);
    let names = words::one_or_many(json!({ "anyOf": names.collect::<Value>() }));
    let expect = closed(json!({
        "violates": described(names.clone(), "Each of these breaks on at least one seed, or on `share` of them"),
        "share": described(words::share(), "A share of the seeds, such as 90%..100%"),
        "holds": described(names, "These hold on every seed"),
        "stuck": described(words::flag(), "Allow stuck runs"),
    }));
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
