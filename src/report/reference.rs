//! The words of the language, for a terminal and as a page of the manual.

use std::io::{Result, Write};

use churnsim_scenario::{Definition, Field, Kind, Section, Shape, Topic};

use super::style::{BOLD, DIM};

pub fn topic_name(topic: Topic) -> String {
    format!("{topic:?}").to_lowercase()
}

pub fn text(out: &mut impl Write, sections: &[Section]) -> Result<()> {
    for section in sections {
        writeln!(out, "{BOLD}{}{BOLD:#}", title(section))?;
        for definition in &section.definitions {
            writeln!(
                out,
                "  {BOLD}{}{BOLD:#} {DIM}{}{DIM:#}\n      {}",
                definition.name,
                usage(definition),
                definition.doc
            )?;
            for field in explained_fields(definition) {
                writeln!(out, "      {DIM}{}:{DIM:#} {}", field.name, field.doc)?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn markdown(out: &mut impl Write, sections: &[Section]) -> Result<()> {
    writeln!(
        out,
        "# Reference\n\n`churnsim list --markdown` writes this page. A field with `?` may be left out. Where `node` is the only"
    )?;
    writeln!(
        out,
        "field needed, the nodes may stand bare: `restart: s1`. [Scenarios](scenarios.md) explains the rest of the format."
    )?;
    for section in sections {
        let second = match section.topic {
            Topic::Verbs | Topic::Conditions => "Takes",
            Topic::Invariants => "Default",
            Topic::Settings => "Support",
            Topic::Switches => "Since",
            Topic::Versions => "Evidence",
        };
        writeln!(out, "\n## {}\n\n| Name | {second} | Meaning |\n|---|---|---|", title(section))?;
        for definition in &section.definitions {
            let usage = match usage(definition).replace('|', "\\|") {
                usage if definition.detail.is_empty() && !usage.is_empty() => format!("`{usage}`"),
                usage => usage,
            };
            let fields: String =
                explained_fields(definition).map(|field| format!("<br>`{}`: {}", field.name, field.doc)).collect();
            writeln!(out, "| `{}` | {usage} | {}{fields} |", definition.name, definition.doc)?;
        }
    }
    Ok(())
}

fn title(section: &Section) -> String {
    let topic = topic_name(section.topic);
    section.system.map_or_else(|| format!("Common {topic}"), |system| format!("{system} {topic}"))
}

fn explained_fields(definition: &Definition) -> impl Iterator<Item = &Field> {
    let fields = if let Shape::Fields(fields) = definition.shape { fields } else { &[] };
    fields.iter().filter(|field| field.doc != Field::NODE.doc)
}

fn usage(definition: &Definition) -> String {
    match definition.shape {
        Shape::Bare => definition.detail.clone(),
        Shape::Value(kind) => placeholder(kind),
        Shape::Optional(kind) => format!("{}?", placeholder(kind)),
        Shape::Fields(fields) => {
            let field = |field: &Field| {
                format!("{}{}: {}", field.name, if field.is_required { "" } else { "?" }, placeholder(field.kind))
            };
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
    }
}

fn placeholder(kind: Kind) -> String {
    match kind {
        Kind::Choice(words) => words.join("|"),
        Kind::List(item) => format!("[{}...]", placeholder(*item)),
        Kind::Flag => "true|false".to_owned(),
        Kind::MapOrPath => "MAP|PATH".to_owned(),
        simple => format!("{simple:?}").to_uppercase(),
    }
}
