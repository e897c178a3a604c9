//! `CREATE`: an object's engine, and what it reads.

use std::sync::Arc;

use churnsim_engine::Duration;

use super::clauses::{after, before, bracketed, items, single};
use super::parser::{IRRELEVANT, Parsed, Parser};
use super::references::{argument_name, dictionaries, qualified, reads};
use super::tokens::{Token, tokenize};
use super::{
    Columns, Command, DEFAULT_PATH, DatabaseEngine, Engine, Existing, Name, Object, ObjectName, Source, SyntaxError,
    Unmodelled, engines,
};

const UNITS: [(&str, u64); 7] = [
    ("SECOND", 1),
    ("MINUTE", 60),
    ("HOUR", 3600),
    ("DAY", 86_400),
    ("WEEK", 604_800),
    ("MONTH", 2_629_746),
    ("YEAR", 31_556_952),
];

/// The engine's name and its arguments.
fn engine_clause(tokens: &[Token]) -> Option<(&Token, Vec<&[Token]>)> {
    let clause = after(tokens, "ENGINE")?;
    let (name, rest) = clause[usize::from(clause.first()?.is('='))..].split_first()?;
    Some((name, items(bracketed(rest)).collect()))
}

fn unknown_engine(name: &Token, known: Vec<String>) -> SyntaxError {
    let error = SyntaxError::new(name.offset, "ClickHouse has no such engine");
    SyntaxError { unknown: name.identifier().map(|name| (name.to_owned(), known)), ..error }
}

/// The names after `ORDER BY`, `PARTITION BY`, `PRIMARY KEY` and `SAMPLE BY`.
fn keys(tokens: &[Token]) -> Vec<Name> {
    let clauses =
        ["ORDER", "PARTITION", "PRIMARY", "SAMPLE"].into_iter().filter_map(|word| after(tokens, word)?.get(1..));
    let names = clauses.flat_map(|clause| before(clause, &["TTL", "SETTINGS", "COMMENT", "AS"]));
    names.filter_map(Token::identifier).map(Name::from).collect()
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
        let uuid = self.uuid.take();
        if kind == "DATABASE" {
            return Ok(Command::CreateDatabase { name: name.name, engine: self.database_engine()?, uuid, existing });
        }
        let mut object = Object {
            name,
            engine: Engine::View,
            uuid,
            columns: Columns::default(),
            keys: Vec::new(),
            reads: Vec::new(),
            loads_after: Vec::new(),
        };
        let mut like = None;
        let query = after(self.rest, "AS").unwrap_or_default();
        let head = &self.rest[..self.rest.len() - query.len()];
        match kind {
            "DICTIONARY" => self.dictionary(&mut object)?,
            "TABLE" => {
                let is_query =
                    query.first().is_none_or(|first| first.is('(') || first.is_word("SELECT") || first.is_word("WITH"));
                let copied = qualified(query, &self.database).filter(|_| !is_query);
                let is_function =
                    copied.as_ref().is_some_and(|(_, length)| query.get(*length).is_some_and(|next| next.is('(')));
                like = copied.map(|(name, _)| name).filter(|name| !is_function && !name.is_built_in());
                object.loads_after = dictionaries(if is_query { head } else { self.rest }, &self.database);
                object.engine =
                    if is_function { Engine::External } else { self.table_engine(&object.name, self.rest)? };
                object.columns = Columns::read(bracketed(self.rest));
                object.keys = keys(self.rest);
                self.reaches_outside |= object.engine == Engine::External;
            }
            _ if query.is_empty() => return self.error("a view needs AS and a query"),
            _ => {
                object.reads = reads(query, &self.database);
                if kind != "VIEW" {
                    self.table_engine(&object.name, head)?;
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

    fn database_engine(&mut self) -> Parsed<DatabaseEngine> {
        let Some((name, arguments)) = engine_clause(self.rest) else { return Ok(DatabaseEngine::Atomic) };
        let text =
            |index: usize, default| arguments.get(index).and_then(|argument| single(argument)).unwrap_or(default);
        Ok(match name.identifier().unwrap_or_default() {
            "Atomic" | "Lazy" | "Memory" => DatabaseEngine::Atomic,
            "Ordinary" => DatabaseEngine::Ordinary,
            "Replicated" => DatabaseEngine::Replicated {
                path: text(0, "/clickhouse/databases/{uuid}").trim_end_matches('/').into(),
                replica: format!("{}|{}", text(1, "{shard}"), text(2, "{replica}")).into(),
            },
            other if engines::of_databases().iter().any(|known| known == other) => {
                self.reaches_outside = true;
                DatabaseEngine::External
            }
            _ => return Err(unknown_engine(name, engines::of_databases())),
        })
    }

    fn table_engine(&self, table: &ObjectName, tokens: &[Token]) -> Parsed<Engine> {
        let Some((name, arguments)) = engine_clause(tokens) else { return Ok(Engine::Local) };
        // `currentDatabase()` and an empty string both stand for the table's own database.
        let text = |index: usize| single(arguments.get(index)?);
        Ok(match name.identifier().unwrap_or_default() {
            "Distributed" => {
                let (Some(cluster), Some(local)) = (text(0), text(2)) else {
                    return self
                        .error("Distributed needs a cluster, a database and a table, each as a name or a string");
                };
                let database = text(1).map_or_else(|| Arc::clone(&table.database), Arc::from);
                let table = ObjectName { database, name: local.into() };
                Engine::Distributed { cluster: cluster.into(), table, has_key: arguments.len() > 3 }
            }
            name if name.strip_prefix("Replicated").is_some_and(engines::is_merge_tree) => {
                // These two macros are fixed in the metadata, so the path stays when the table is renamed.
                let fix = |text: &str| text.replace("{database}", &table.database).replace("{table}", &table.name);
                let path = text(0).filter(|path| path.contains(['/', '{']));
                let replica = fix(path.and(text(1)).unwrap_or("{replica}")).into();
                Engine::Replicated { path: fix(path.unwrap_or(DEFAULT_PATH).trim_end_matches('/')).into(), replica }
            }
            name if engines::is_merge_tree(name) || engines::LOGS.contains(&name) => Engine::Local,
            name if engines::is_external(name) => Engine::External,
            _ => return Err(unknown_engine(name, engines::of_tables())),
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
            let attributes = bracketed(self.rest);
            let is_computed = attributes.iter().any(|token| token.is_word("EXPRESSION"));
            let columns = Some(if is_computed { Vec::new() } else { Columns::read(attributes).names });
            let table = after(settings, "TABLE").and_then(|table| argument_name(table, database));
            object.reads.extend(table.map(|name| Source { name, columns }));
            object.reads.retain(|source| !source.name.is_built_in());
        }
        object.loads_after = object.reads.iter().map(|source| source.name.clone()).collect();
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
