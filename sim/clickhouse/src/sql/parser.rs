//! Statements, apart from the body of `CREATE`.

use std::sync::Arc;

use super::clauses::{bracketed, items, single};
use super::references::{copied_table, has_table_function, qualified, reads};
use super::tokens::{Kind, Token, tokenize};
use super::{Action, Command, Insert, Move, Name, ObjectName, Statement, Unmodelled};

/// Words after `CREATE`, `ALTER` or `DROP` for things that hold no data.
pub(super) const IRRELEVANT: [&str; 9] =
    ["USER", "ROLE", "ROW", "POLICY", "QUOTA", "SETTINGS", "PROFILE", "FUNCTION", "NAMED"];

/// It quotes no part of the SQL, which can hold passwords.
#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
    /// The word that is not known, and those that are.
    pub unknown: Option<(String, Vec<String>)>,
}

impl SyntaxError {
    pub(super) fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), unknown: None }
    }
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// Reads statements that end at a semicolon or, as in a dump of `SHOW CREATE`, where the next `CREATE` begins.
/// `database` is that of the connection.
pub fn parse(sql: &str, database: &str) -> Parsed<Vec<Statement>> {
    let tokens = tokenize(sql)?;
    let mut open = Vec::new();
    for token in &tokens {
        match token.kind {
            Kind::Symbol('(') => open.push(token.offset),
            Kind::Symbol(')') if open.pop().is_some() => {}
            Kind::Symbol(';') if open.is_empty() => {}
            Kind::Symbol(')' | ';') => {
                return Err(SyntaxError::new(token.offset, "unbalanced brackets"));
            }
            _ => {}
        }
    }
    if let Some(offset) = open.pop() {
        return Err(SyntaxError::new(offset, "a bracket without its end"));
    }
    let mut statements = Vec::new();
    let mut database = Arc::from(database);
    for mut rest in tokens.split(|token| token.is(';')) {
        while !rest.is_empty() {
            let begins = |at: &usize| {
                let is_followed = |next: &Token| {
                    ["TABLE", "DATABASE", "DICTIONARY", "VIEW", "MATERIALIZED", "OR"]
                        .iter()
                        .any(|word| next.is_word(word))
                };
                rest[0].is_word("CREATE") && rest[*at].is_word("CREATE") && rest.get(at + 1).is_some_and(is_followed)
            };
            let (own, later) = rest.split_at((1..rest.len()).find(begins).unwrap_or(rest.len()));
            let mut parser = Parser {
                rest: own,
                end: own[own.len() - 1].offset,
                database: Arc::clone(&database),
                on_cluster: None,
                uuid: None,
                reaches_outside: has_table_function(own),
                effect: None,
            };
            let command = parser.command()?;
            statements.push(Statement {
                command,
                unmodelled: parser.effect,
                on_cluster: parser.on_cluster,
                reaches_outside: parser.reaches_outside,
                offset: own[0].offset,
            });
            (rest, database) = (later, parser.database);
        }
    }
    Ok(statements)
}

pub(super) struct Parser<'a> {
    pub rest: &'a [Token],
    end: usize,
    pub database: Arc<str>,
    on_cluster: Option<Arc<str>>,
    pub uuid: Option<Name>,
    pub reaches_outside: bool,
    pub effect: Option<Unmodelled>,
}

impl Parser<'_> {
    pub fn error<T>(&self, message: &str) -> Parsed<T> {
        Err(SyntaxError::new(self.rest.first().map_or(self.end, |token| token.offset), message))
    }

    /// Takes these keywords, if they all come next.
    pub fn eat(&mut self, keywords: &str) -> bool {
        let count = keywords.split(' ').count();
        let matches =
            self.rest.len() >= count && keywords.split(' ').zip(self.rest).all(|(word, token)| token.is_word(word));
        if matches {
            self.rest = &self.rest[count..];
        }
        matches
    }

    pub fn eat_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|keywords| self.eat(keywords))
    }

    /// An identifier or a string.
    pub fn text(&mut self) -> Parsed<Arc<str>> {
        let Some(text) = self.rest.first().and_then(Token::content) else { return self.error("expected a name") };
        self.rest = &self.rest[1..];
        Ok(text.into())
    }

    /// A name, with the `UUID` and `ON CLUSTER` that may stand around it.
    pub fn name(&mut self) -> Parsed<ObjectName> {
        self.cluster_clause()?;
        let name = self.bare_name()?;
        self.cluster_clause().map(|()| name)
    }

    fn bare_name(&mut self) -> Parsed<ObjectName> {
        let Some((name, length)) = qualified(self.rest, &self.database) else { return self.error("expected a name") };
        self.rest = &self.rest[length..];
        Ok(name)
    }

    pub fn cluster_clause(&mut self) -> Parsed<()> {
        if self.eat("UUID") {
            self.uuid = Some(self.text()?);
        }
        if self.eat("ON CLUSTER") {
            self.on_cluster = Some(self.text()?);
        }
        Ok(())
    }

    fn command(&mut self) -> Parsed<Command> {
        let kinds = ["TABLE", "VIEW", "DICTIONARY"];
        Ok(if self.eat("CREATE INDEX") {
            self.index(Action::AddIndex)?
        } else if self.eat("DROP INDEX") {
            self.index(Action::DropIndex)?
        } else if self.eat("CREATE") {
            self.create()?
        } else if self.eat("USE") {
            self.database = self.text()?;
            Command::Irrelevant
        } else if self.rest[0].is('(') || ["SELECT", "WITH"].iter().any(|word| self.rest[0].is_word(word)) {
            Command::Select(reads(self.rest, &self.database))
        } else if self.eat("INSERT INTO") {
            self.insert()?
        } else if self.eat("RENAME DATABASE") {
            Command::RenameDatabase(self.renaming(Self::text)?)
        } else if self.eat_any(&["RENAME TABLE", "RENAME DICTIONARY", "RENAME"]) {
            Command::Rename(self.list(|parser| parser.renaming(Self::bare_name))?)
        } else if self.eat_any(&["EXCHANGE TABLES", "EXCHANGE DICTIONARIES"]) {
            Command::Exchange(self.list(|parser| parser.pair("AND", Self::bare_name))?)
        } else if self.eat("DROP DATABASE") {
            let if_exists = self.eat("IF EXISTS");
            let name = self.text()?;
            self.cluster_clause().map(|()| Command::DropDatabase { name, if_exists })?
        } else if self.eat_any(&["DROP TABLE", "DROP VIEW", "DROP DICTIONARY"]) {
            let if_exists = self.eat("IF EXISTS");
            let names = self.list(Self::name)?;
            let waits = |token: &Token| token.is_word("database_atomic_wait_for_drop_and_detach_synchronously");
            Command::Drop {
                names,
                if_exists,
                is_sync: self.eat_any(&["SYNC", "NO DELAY"]) || self.rest.iter().any(waits),
            }
        } else if self.eat("DETACH") && self.eat_any(&kinds) {
            self.eat("IF EXISTS");
            Command::Detach(self.name()?)
        } else if self.eat("ATTACH") && self.eat_any(&kinds) {
            self.eat("IF NOT EXISTS");
            Command::Attach(self.name()?)
        } else if self.eat_any(&["TRUNCATE TABLE IF EXISTS", "TRUNCATE TABLE", "TRUNCATE"]) {
            Command::Truncate(self.name()?)
        } else if self.eat("ALTER TABLE") {
            self.alter()?
        } else if self.eat("OPTIMIZE TABLE") {
            Command::Alter(self.name()?, Vec::new())
        } else if self.eat("DELETE FROM") {
            self.effect = Some(Unmodelled::Rows);
            Command::Alter(self.name()?, Vec::new())
        } else if self.eat("SYSTEM") {
            self.system()?
        } else if self.eat("SET") {
            let mut settings = self.rest.split(|token| token.is(',')).map(|setting| setting.first()?.identifier());
            let only_allows = settings.all(|name| name.is_some_and(|name| name.starts_with("allow_")));
            if only_allows { Command::Irrelevant } else { self.unmodelled(Unmodelled::Session) }
        } else if self.eat_any(&["GRANT", "SHOW", "DESCRIBE", "DESC"]) {
            Command::Irrelevant
        } else if self.eat("REVOKE") || self.eat_any(&["ALTER", "DROP"]) && self.eat_any(&IRRELEVANT) {
            self.unmodelled(Unmodelled::Access)
        } else {
            return self
                .error("expected CREATE, DROP, ATTACH, DETACH, TRUNCATE, RENAME, EXCHANGE, ALTER TABLE, INSERT, SELECT or SYSTEM");
        })
    }

    pub fn unmodelled(&mut self, effect: Unmodelled) -> Command {
        self.effect = Some(effect);
        Command::Irrelevant
    }

    fn insert(&mut self) -> Parsed<Command> {
        if self.eat_any(&["FUNCTION", "TABLE FUNCTION"]) {
            self.effect = Some(Unmodelled::Rows);
            return Ok(Command::Select(reads(self.rest, &self.database)));
        }
        self.eat("TABLE");
        let table = self.name()?;
        let list = Some(bracketed(self.rest)).filter(|list| list.iter().all(|token| !token.is_word("SELECT")));
        Ok(Command::Insert(Insert {
            table,
            columns: items(list.unwrap_or_default())
                .filter_map(single)
                .filter(|name| !name.contains('.'))
                .map(Name::from)
                .collect(),
            reads: reads(self.rest, &self.database),
            copies: copied_table(self.rest, &self.database),
        }))
    }

    fn pair<T>(&mut self, keyword: &str, name: fn(&mut Self) -> Parsed<T>) -> Parsed<[T; 2]> {
        let first = name(self)?;
        if !self.eat(keyword) {
            return self.error(&format!("expected {keyword}"));
        }
        let second = name(self)?;
        self.cluster_clause()?;
        match self.rest.first() {
            Some(next) if self.on_cluster.is_some() && next.is(',') => {
                self.error("ON CLUSTER stands after the last pair")
            }
            Some(next) if !next.is(',') && !next.is_word("SETTINGS") => self.error("expected the end of the statement"),
            _ => Ok([first, second]),
        }
    }

    fn renaming<T>(&mut self, name: fn(&mut Self) -> Parsed<T>) -> Parsed<Move<T>> {
        let if_exists = self.eat("IF EXISTS");
        self.pair("TO", name).map(|[from, to]| Move { from, to, if_exists })
    }

    /// One or more items, with commas between.
    fn list<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut list = vec![item(self)?];
        while self.rest.first().is_some_and(|next| next.is(',')) {
            self.rest = &self.rest[1..];
            list.push(item(self)?);
        }
        Ok(list)
    }
}
