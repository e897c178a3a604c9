//! `CREATE`: an object's engine, and what it reads.

use std::sync::Arc;

use churnsim_engine::Duration;

use super::parser::{IRRELEVANT, Parsed, Parser};
use super::references::{argument_name, dictionaries, qualified, reads};
use super::tokens::{Token, tokenize};
use super::{Command, DatabaseEngine, Engine, Existing, Object, ObjectName, Unmodelled};

const UNITS: [(&str, u64); 7] = [
    ("SECOND", 1),
    ("MINUTE", 60),
    ("HOUR", 3600),
    ("DAY", 86_400),
    ("WEEK", 604_800),
    ("MONTH", 2_629_746),
    ("YEAR", 31_556_952),
];

/// The tokens after the first keyword that stands outside all brackets.
fn after<'a>(tokens: &'a [Token], keyword: &str) -> Option<&'a [Token]> {
    let mut depth = 0;
    let at = tokens.iter().position(|token| {
        depth += i32::from(token.is('(')) - i32::from(token.is(')'));
        depth == 0 && token.is_word(keyword)
    })?;
    Some(&tokens[at + 1..])
}

/// What stands in the brackets that open the tokens.
fn bracketed(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.is('(')) - i32::from(token.is(')'));
        depth == 0
    });
    end.and_then(|end| tokens.get(1..end)).unwrap_or_default()
}

/// The engine's name and its arguments.
fn engine_clause(tokens: &[Token]) -> Option<(&str, Vec<&[Token]>)> {
    let clause = after(tokens, "ENGINE")?;
    let (name, rest) = clause[usize::from(clause.first()?.is('='))..].split_first()?;
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth += i32::from(token.is('(')) - i32::from(token.is(')'));
        depth == 0 && token.is(',')
    };
    Some((name.identifier()?, bracketed(rest).split(is_separator).filter(|argument| !argument.is_empty()).collect()))
}

fn number(token: &Token) -> Option<u64> {
    token.identifier()?.parse::<u32>().ok().map(u64::from)
}

impl Parser<'_> {
    pub fn create(&mut self) -> Parsed<Command> {
        let replaces = self.eat("OR REPLACE");
        if !replaces && self.eat_any(&["USER", "ROLE", "FUNCTION", "NAMED"]) || self.eat("TEMPORARY") {
            return Ok(Command::Irrelevant);
        }
        if self.eat_any(&IRRELEVANT) {
            return Ok(self.unmodelled(Unmodelled::Access));
        }
        let kinds = ["DATABASE", "TABLE", "DICTIONARY", "VIEW", "MATERIALIZED VIEW"];
        let Some(kind) = kinds.into_iter().find(|kind| self.eat(kind)) else {
            return self.error("expected DATABASE, TABLE, DICTIONARY, VIEW or MATERIALIZED VIEW");
        };
        let existing = if replaces {
            Existing::Replace
        } else if self.eat("IF NOT EXISTS") {
            Existing::Keep
        } else {
            Existing::Fail
        };
        let name = self.name()?;
        let mut object = Object { name, engine: Engine::View, reads: Vec::new(), loads_after: Vec::new() };
        let mut like = None;
        let query = after(self.rest, "AS").unwrap_or_default();
        let head = &self.rest[..self.rest.len() - query.len()];
        match kind {
            "DATABASE" => {
                let engine = match engine_clause(self.rest).map(|(engine, _)| engine.to_ascii_lowercase()).as_deref() {
                    Some("ordinary") => DatabaseEngine::Ordinary,
                    Some("replicated") => DatabaseEngine::Replicated,
                    None | Some("atomic" | "lazy" | "memory") => DatabaseEngine::Atomic,
                    Some(_) => DatabaseEngine::External,
                };
                self.effect = (engine == DatabaseEngine::Replicated).then_some(Unmodelled::ReplicatedDatabase);
                return Ok(Command::CreateDatabase(object.name.name, engine, existing));
            }
            "DICTIONARY" => self.dictionary(&mut object)?,
            "TABLE" => {
                let is_query =
                    query.first().is_none_or(|first| first.is('(') || first.is_word("SELECT") || first.is_word("WITH"));
                let copied = qualified(query, &self.database).filter(|_| !is_query);
                let is_function =
                    copied.as_ref().is_some_and(|(_, length)| query.get(*length).is_some_and(|next| next.is('(')));
                like = copied.map(|(name, _)| name).filter(|name| !is_function && !name.is_built_in());
                object.loads_after = dictionaries(if is_query { head } else { self.rest }, &self.database);
                object.engine = if is_function { Engine::External } else { self.table_engine(&object.name)? };
            }
            _ if query.is_empty() => return self.error("a view needs AS and a query"),
            _ => {
                object.reads = reads(query, &self.database);
                if kind != "VIEW" {
                    let target = after(head, "TO").and_then(|to| qualified(to, &self.database)).map(|(name, _)| name);
                    let target = target.filter(|target| {
                        !["DISK", "VOLUME", "INNER"].iter().any(|word| target.name.eq_ignore_ascii_case(word))
                    });
                    object.engine = Engine::MaterializedView {
                        target,
                        refresh: after(head, "REFRESH").map(|every| self.period(every)).transpose()?,
                    };
                }
            }
        }
        let has_engine = like.is_none() || after(self.rest, "ENGINE").is_some();
        Ok(Command::Create { object: Arc::new(object), like, has_engine, existing })
    }

    fn table_engine(&self, table: &ObjectName) -> Parsed<Engine> {
        let Some((name, arguments)) = engine_clause(self.rest) else { return Ok(Engine::Local) };
        let name = name.to_ascii_lowercase();
        // `currentDatabase()` and an empty string both stand for the table's own database.
        let text = |index: usize| {
            arguments.get(index).filter(|argument| argument.len() == 1)?[0].content().filter(|text| !text.is_empty())
        };
        Ok(if name == "distributed" {
            let (Some(cluster), Some(local)) = (text(0), text(2)) else {
                return self.error("Distributed needs a cluster, a database and a table, each as a name or a string");
            };
            let database = text(1).map_or_else(|| Arc::clone(&table.database), Arc::from);
            Engine::Distributed { cluster: cluster.into(), table: ObjectName { database, name: local.into() } }
        } else if name.starts_with("replicated") {
            let path = text(0).filter(|path| path.contains(['/', '{']));
            let replica = path.and(text(1)).unwrap_or("{replica}").into();
            Engine::Replicated { path: path.unwrap_or("/clickhouse/tables/{uuid}/{shard}").into(), replica }
        } else if name.ends_with("mergetree") || name.ends_with("log") && name != "filelog" {
            Engine::Local
        } else {
            Engine::External
        })
    }

    fn dictionary(&self, object: &mut Object) -> Parsed<()> {
        let Some(source) = after(self.rest, "SOURCE").map(bracketed) else {
            return self.error("a dictionary needs a SOURCE");
        };
        let settings = source
            .split_first()
            .filter(|(kind, _)| kind.is_word("CLICKHOUSE"))
            .map_or(&[][..], |(_, rest)| bracketed(rest));
        let setting = |key| after(settings, key)?.first()?.content();
        if setting("HOST").is_none_or(|host| ["localhost", "127.0.0.1", "::1"].contains(&host)) {
            let database = setting("DB").unwrap_or(&object.name.database);
            let query = tokenize(setting("QUERY").unwrap_or_default())
                .or_else(|_| self.error("the dictionary's QUERY has an unclosed quote"))?;
            object.reads = reads(&query, database);
            object.reads.extend(after(settings, "TABLE").and_then(|table| argument_name(table, database)));
            object.reads.retain(|name| &*name.database != "system");
        }
        object.loads_after.clone_from(&object.reads);
        let bounds: Vec<u64> =
            after(self.rest, "LIFETIME").map(bracketed).unwrap_or_default().iter().filter_map(number).collect();
        let least = bounds.iter().min().filter(|_| bounds.len() > 1).unwrap_or(&0);
        let most = bounds.iter().max().unwrap_or(&0);
        object.engine =
            Engine::Dictionary { lifetime: (*most > 0).then(|| (Duration::secs(*least), Duration::secs(*most))) };
        Ok(())
    }

    /// `EVERY 1 HOUR 30 MINUTE`, or the same with `AFTER`.
    fn period(&self, clause: &[Token]) -> Parsed<Duration> {
        let part = |pair: &[Token]| {
            let unit = pair.get(1)?.identifier()?.trim_end_matches(['s', 'S']);
            Some(number(&pair[0])? * UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?.1)
        };
        match clause.get(1..).unwrap_or_default().chunks(2).map_while(part).take(UNITS.len()).sum::<u64>() {
            0 => self.error("expected REFRESH EVERY or AFTER, a number and a unit"),
            seconds => Ok(Duration::secs(seconds.min(UNITS[6].1 * 2))),
        }
    }
}
