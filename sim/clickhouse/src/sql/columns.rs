//! A table's columns, and the actions of `ALTER TABLE` on them.

use std::collections::BTreeSet;

use churnsim_engine::Digest;

use super::clauses::{before, items};
use super::parser::{Parsed, Parser};
use super::tokens::{Kind, Token};
use super::{Command, Name, Unmodelled};

/// What can follow a column's type.
const AFTER_TYPE: &[&str] = &[
    "DEFAULT",
    "MATERIALIZED",
    "ALIAS",
    "EPHEMERAL",
    "CODEC",
    "COMMENT",
    "TTL",
    "AFTER",
    "FIRST",
    "SETTINGS",
    "PRIMARY",
    "REMOVE",
    "MODIFY",
    "RESET",
    "STATISTICS",
];
const INDEXES: &[&str] = &["INDEX", "PROJECTION"];

/// There are none if the statement does not spell them out, as with `AS SELECT`. Then any is taken to be there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    pub names: Vec<Name>,
    /// A hash of each one's type.
    pub types: Vec<Digest>,
    /// The names of the skipping indexes and the projections.
    pub indexes: BTreeSet<Name>,
}

/// One action of an `ALTER TABLE`.
#[derive(Clone, Debug, PartialEq)]
pub struct Alteration {
    pub name: Name,
    pub action: Action,
    /// Whether it has `IF EXISTS` or `IF NOT EXISTS`.
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Add(Digest),
    Drop,
    Rename(Name),
    /// With the new type, if it gives one.
    Modify(Option<Digest>),
    AddIndex,
    DropIndex,
}

/// A name, which for a part of a `Nested` column has a dot, and the tokens after it.
fn column_name(tokens: &[Token]) -> Option<(Name, &[Token])> {
    match tokens {
        [outer, dot, inner, rest @ ..] if dot.is('.') => {
            Some((format!("{}.{}", outer.identifier()?, inner.identifier()?).into(), rest))
        }
        [name, rest @ ..] => Some((name.identifier()?.into(), rest)),
        [] => None,
    }
}

fn type_of(definition: &[Token]) -> Option<Digest> {
    let hash = |token: &Token| match token.kind {
        Kind::Symbol(symbol) => symbol.into(),
        _ => Digest::of(token.content().unwrap_or_default()).value(),
    };
    let tokens = before(definition, AFTER_TYPE);
    (!tokens.is_empty()).then(|| tokens.iter().map(hash).fold(Digest::default(), Digest::with))
}

impl Columns {
    /// Reads what stands between the brackets of a `CREATE`.
    pub(super) fn read(list: &[Token]) -> Self {
        let mut columns = Self::default();
        for item in items(list) {
            let Some((name, rest)) = column_name(item) else { continue };
            // A column may be called `index` too.
            let is_defined = || rest.iter().any(|token| token.is_any(&["TYPE", "SELECT", "CHECK", "ASSUME", "KEY"]));
            if item[0].is_any(INDEXES) && is_defined() {
                columns.indexes.extend(rest[0].identifier().map(Name::from));
            } else if !(item[0].is_any(&["CONSTRAINT", "PRIMARY"]) && is_defined()) {
                columns.names.push(name);
                columns.types.push(type_of(rest).unwrap_or_default());
            }
        }
        columns
    }

    pub fn are_known(&self) -> bool {
        !self.names.is_empty()
    }

    /// The first of these that it is known to lack.
    pub fn first_missing<'a>(&self, wanted: &'a [Name]) -> Option<&'a Name> {
        wanted.iter().find(|name| self.are_known() && !self.names.contains(name))
    }

    /// The first column or index of the other's that it does not have just so.
    pub fn first_difference<'a>(&'a self, other: &'a Self) -> Option<&'a Name> {
        let is_shared = |name, kind| self.names.iter().zip(&self.types).any(|own| own == (name, kind));
        let column = other.names.iter().zip(&other.types).find(|(name, kind)| !is_shared(*name, *kind));
        column.map(|(name, _)| name).or_else(|| other.indexes.difference(&self.indexes).next())
    }

    /// A hash in which their order does not count.
    pub fn digest(&self) -> u64 {
        let columns = self.names.iter().zip(&self.types).map(|(name, kind)| Digest::of(name).with(kind.value()));
        let all = columns.chain(self.indexes.iter().map(|name| Digest::of(name)));
        all.map(Digest::value).fold(0, u64::wrapping_add)
    }
}

impl Parser<'_> {
    /// What follows `ALTER TABLE`.
    pub fn alter(&mut self) -> Parsed<Command> {
        let table = self.name()?;
        let mut alterations = Vec::new();
        for action in items(before(self.rest, &["FORMAT"])) {
            self.rest = if action[0].is('(') { super::clauses::bracketed(action) } else { action };
            alterations.extend(self.alteration()?);
            if action.iter().any(|token| token.is_word("SETTINGS")) {
                break;
            }
        }
        Ok(Command::Alter(table, alterations))
    }

    /// `None` for an action that leaves the columns and indexes as they are.
    fn alteration(&mut self) -> Parsed<Option<Alteration>> {
        let verbs = [
            "ADD COLUMN",
            "DROP COLUMN",
            "RENAME COLUMN",
            "MODIFY COLUMN",
            "ALTER COLUMN",
            "ADD INDEX",
            "ADD PROJECTION",
            "DROP INDEX",
            "DROP PROJECTION",
        ];
        let Some(verb) = verbs.into_iter().find(|verb| self.eat(verb)) else {
            self.effect = self.effect.or(self.other_effect());
            return Ok(None);
        };
        let is_optional = self.eat_any(&["IF EXISTS", "IF NOT EXISTS"]);
        let name = self.column()?;
        if verb != "ADD COLUMN" && self.rest.iter().any(|token| token.is_word("TTL")) {
            self.effect = Some(Unmodelled::Definition);
        }
        let action = match verb {
            "ADD COLUMN" => Action::Add(type_of(self.rest).unwrap_or_default()),
            "DROP COLUMN" => Action::Drop,
            "RENAME COLUMN" if self.eat("TO") => Action::Rename(self.column()?),
            "RENAME COLUMN" => return self.error("expected TO"),
            "MODIFY COLUMN" | "ALTER COLUMN" => {
                self.eat("TYPE");
                Action::Modify(type_of(self.rest))
            }
            "ADD INDEX" | "ADD PROJECTION" => Action::AddIndex,
            _ => Action::DropIndex,
        };
        Ok(Some(Alteration { name, action, is_optional }))
    }

    fn column(&mut self) -> Parsed<Name> {
        let Some((name, rest)) = column_name(self.rest) else { return self.error("expected a name") };
        self.rest = rest;
        Ok(name)
    }

    fn other_effect(&self) -> Option<Unmodelled> {
        let is_at = |index: usize, words| self.rest.get(index).is_some_and(|token| token.is_any(words));
        if is_at(0, &["COMMENT", "FREEZE", "UNFREEZE", "MATERIALIZE"]) || is_at(1, &["COMMENT", "STATISTICS"]) {
            None
        } else if is_at(0, &["DELETE", "UPDATE", "CLEAR"]) || is_at(1, &["PARTITION", "PART"]) {
            Some(Unmodelled::Rows)
        } else {
            Some(Unmodelled::Definition)
        }
    }

    /// What follows `CREATE INDEX` or `DROP INDEX`.
    pub fn index(&mut self, action: Action) -> Parsed<Command> {
        let is_optional = self.eat_any(&["IF EXISTS", "IF NOT EXISTS"]);
        let name = self.column()?;
        if !self.eat("ON") {
            return self.error("expected ON and a table");
        }
        Ok(Command::Alter(self.name()?, vec![Alteration { name, action, is_optional }]))
    }
}
