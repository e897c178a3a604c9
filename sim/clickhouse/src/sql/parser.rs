//! Statements, apart from the body of `CREATE`.

use std::sync::Arc;

use super::references::{qualified, reads};
use super::tokens::{Kind, Token, tokenize};
use super::{Command, ObjectName, Statement, Unmodelled};

/// Words after `CREATE`, `ALTER` or `DROP` for things that hold no data.
pub(super) const IRRELEVANT: [&str; 9] =
    ["USER", "ROLE", "ROW", "POLICY", "QUOTA", "SETTINGS", "PROFILE", "FUNCTION", "NAMED"];

/// It quotes no part of the SQL, which can hold passwords.
#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// Reads statements that end at a semicolon or, as in a dump of `SHOW CREATE`, where the next `CREATE` begins.
pub fn parse(sql: &str) -> Parsed<Vec<Statement>> {
    let tokens = tokenize(sql)?;
    let mut open = Vec::new();
    for token in &tokens {
        match token.kind {
            Kind::Symbol('(') => open.push(token.offset),
            Kind::Symbol(')') if open.pop().is_some() => {}
            Kind::Symbol(';') if open.is_empty() => {}
            Kind::Symbol(')' | ';') => {
                return Err(SyntaxError { offset: token.offset, message: "unbalanced brackets".into() });
            }
            _ => {}
        }
    }
    if let Some(offset) = open.pop() {
        return Err(SyntaxError { offset, message: "a bracket without its end".into() });
    }
    let mut statements = Vec::new();
    let mut database = Arc::from("default");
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
                effect: None,
            };
            let command = parser.command()?;
            statements.push(Statement {
                command,
                unmodelled: parser.effect,
                on_cluster: parser.on_cluster,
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
    pub effect: Option<Unmodelled>,
}

impl Parser<'_> {
    pub fn error<T>(&self, message: &str) -> Parsed<T> {
        Err(SyntaxError {
            offset: self.rest.first().map_or(self.end, |token| token.offset),
            message: message.to_owned(),
        })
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
        let Some((name, length)) = qualified(self.rest, &self.database) else { return self.error("expected a name") };
        self.rest = &self.rest[length..];
        self.cluster_clause()?;
        Ok(name)
    }

    pub fn cluster_clause(&mut self) -> Parsed<()> {
        if self.eat("UUID") {
            self.text()?;
        }
        if self.eat("ON CLUSTER") {
            self.on_cluster = Some(self.text()?);
        }
        Ok(())
    }

    fn command(&mut self) -> Parsed<Command> {
        let kinds = ["TABLE", "VIEW", "DICTIONARY"];
        Ok(if self.eat("CREATE INDEX") {
            Command::Irrelevant
        } else if self.eat("DROP INDEX") {
            self.unmodelled(Unmodelled::Definition)
        } else if self.eat("CREATE") {
            self.create()?
        } else if self.eat("USE") {
            self.database = self.text()?;
            Command::Irrelevant
        } else if self.rest[0].is('(') || ["SELECT", "WITH"].iter().any(|word| self.rest[0].is_word(word)) {
            Command::Select(reads(self.rest, &self.database))
        } else if self.eat("INSERT INTO") {
            self.eat("TABLE");
            Command::Insert(self.name()?, reads(self.rest, &self.database))
        } else if self.eat("DROP DATABASE") {
            let if_exists = self.eat("IF EXISTS");
            let name = self.text()?;
            self.cluster_clause().map(|()| Command::DropDatabase { name, if_exists })?
        } else if self.eat_any(&["DROP TABLE", "DROP VIEW", "DROP DICTIONARY"]) {
            Command::Drop { if_exists: self.eat("IF EXISTS"), name: self.name()? }
        } else if self.eat("DETACH") && self.eat_any(&kinds) {
            self.eat("IF EXISTS");
            Command::Detach(self.name()?)
        } else if self.eat("ATTACH") && self.eat_any(&kinds) {
            self.eat("IF NOT EXISTS");
            Command::Attach(self.name()?)
        } else if self.eat_any(&["TRUNCATE TABLE IF EXISTS", "TRUNCATE TABLE", "TRUNCATE"]) {
            Command::Truncate(self.name()?)
        } else if self.eat("ALTER TABLE") {
            let table = self.name()?;
            self.effect = self.alteration();
            Command::Alter(table)
        } else if self.eat("OPTIMIZE TABLE") {
            Command::Alter(self.name()?)
        } else if self.eat("DELETE FROM") {
            self.effect = Some(Unmodelled::Rows);
            Command::Alter(self.name()?)
        } else if self.eat("SYSTEM") {
            self.system()?
        } else if self.eat("SET") {
            let mut settings = self.rest.split(|token| token.is(',')).map(|setting| setting.first()?.identifier());
            let only_allows = settings.all(|name| name.is_some_and(|name| name.starts_with("allow_")));
            if only_allows { Command::Irrelevant } else { self.unmodelled(Unmodelled::Session) }
        } else if self.eat_any(&["GRANT", "SHOW"]) {
            Command::Irrelevant
        } else if self.eat("REVOKE") || self.eat_any(&["ALTER", "DROP"]) && self.eat_any(&IRRELEVANT) {
            self.unmodelled(Unmodelled::Access)
        } else {
            return self
                .error("expected CREATE, DROP, ATTACH, DETACH, TRUNCATE, ALTER TABLE, INSERT, SELECT or SYSTEM");
        })
    }

    pub fn unmodelled(&mut self, effect: Unmodelled) -> Command {
        self.effect = Some(effect);
        Command::Irrelevant
    }

    /// The gravest thing that the actions of an `ALTER TABLE` do.
    fn alteration(&self) -> Option<Unmodelled> {
        let mut depth = 0;
        let is_separator = |token: &Token| {
            depth += i32::from(token.is('(')) - i32::from(token.is(')'));
            depth == 0 && token.is(',')
        };
        let effects = self.rest.split(is_separator).filter_map(|action| {
            let begins =
                |words: &[&str]| action.first().is_some_and(|first| words.iter().any(|word| first.is_word(word)));
            let is_about = |word| action.get(1).is_some_and(|second| second.is_word(word));
            let is_of_parts = is_about("PARTITION") || is_about("PART");
            match () {
                () if begins(&["COMMENT", "FREEZE", "UNFREEZE", "MATERIALIZE"]) || is_about("COMMENT") => None,
                () if begins(&["ADD"]) && !is_about("CONSTRAINT") => Some(Unmodelled::Addition),
                () if begins(&["DELETE", "UPDATE"]) || is_of_parts => Some(Unmodelled::Rows),
                () => Some(Unmodelled::Definition),
            }
        });
        effects.min_by_key(|effect| *effect == Unmodelled::Addition)
    }

    fn system(&mut self) -> Parsed<Command> {
        let command = if self.eat("RELOAD CONFIG") {
            Command::ReloadConfig
        } else if self.eat("RELOAD DICTIONARIES") {
            Command::ReloadDictionary(None)
        } else if self.eat("RELOAD DICTIONARY") {
            self.cluster_clause()?;
            let quoted = super::references::argument_name(self.rest, &self.database)
                .filter(|_| self.rest[0].identifier().is_none());
            Command::ReloadDictionary(Some(quoted.map_or_else(|| self.name(), Ok)?))
        } else if self.eat("REFRESH VIEW") {
            Command::RefreshView(self.name()?)
        } else if self.eat("FLUSH DISTRIBUTED") {
            Command::FlushDistributed(self.name()?)
        } else if self.eat("STOP DISTRIBUTED SENDS") {
            Command::SendDistributed(false)
        } else if self.eat("START DISTRIBUTED SENDS") {
            Command::SendDistributed(true)
        } else if self.eat("SYNC REPLICA") {
            Command::SyncReplica(self.name()?)
        } else if self.eat("RESTORE REPLICA") {
            Command::RestoreReplica(self.name()?)
        } else if self.eat("DROP REPLICA") {
            Command::DropReplica(self.text()?)
        } else if self.eat("DROP DNS CACHE") {
            Command::DropDnsCache
        } else if self.eat_any(&["SHUTDOWN", "KILL"]) {
            Command::Shutdown
        } else if self.eat_any(&["STOP", "RESTART REPLICA", "RESTART REPLICAS", "DROP DATABASE REPLICA"]) {
            self.unmodelled(Unmodelled::BackgroundWork)
        } else if self.eat_any(&["FLUSH LOGS", "START", "WAIT VIEW", "SYNC DATABASE REPLICA", "RELOAD USERS"])
            || self.rest.iter().any(|token| token.is_word("CACHE")) && self.eat("DROP")
        {
            Command::Irrelevant
        } else {
            return self.error("this SYSTEM statement is not modelled");
        };
        self.cluster_clause().map(|()| command)
    }
}
