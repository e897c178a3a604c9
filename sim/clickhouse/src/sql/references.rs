//! Finds the tables and dictionaries that a stretch of SQL reads.

use super::clauses::{after, before, bracketed, items, single};
use super::tokens::{Kind, Token};
use super::{Name, ObjectName, Source};

/// The tables after `FROM` and `JOIN`, and the dictionaries of `dictGet` and its kin.
pub fn reads(tokens: &[Token], database: &str) -> Vec<Source> {
    let mut sources: Vec<Source> = Vec::new();
    let tables = tables(tokens, database).into_iter().map(|name| Source { name, columns: columns(tokens) });
    let dictionaries =
        dictionaries(tokens, database).into_iter().map(|name| Source { name, columns: Some(Vec::new()) });
    for source in tables.chain(dictionaries) {
        if sources.iter().all(|known| known.name != source.name) {
            sources.push(source);
        }
    }
    sources
}

/// The query after `SELECT`, if it has just one source.
fn plain_query(tokens: &[Token]) -> Option<&[Token]> {
    let selects = tokens.iter().filter(|token| token.is_word("SELECT")).count();
    let from = before(after(tokens, "FROM")?, &["WHERE", "PREWHERE", "GROUP", "ORDER", "LIMIT", "SETTINGS"]);
    let is_joined = tokens.iter().any(|token| token.is_any(&["JOIN", "WITH"])) || items(from).count() > 1;
    after(tokens, "SELECT").filter(|_| selects == 1 && !is_joined)
}

/// The names in a plain query that can only be columns: an item of its list, a function's one argument, and what a
/// condition begins with. `None` for `*`.
fn columns(tokens: &[Token]) -> Option<Vec<Name>> {
    let Some(query) = plain_query(tokens) else { return Some(Vec::new()) };
    let list = before(query, &["FROM"]);
    if items(list).any(|item| item.len() == 1 && item[0].is('*')) {
        return None;
    }
    let listed = items(list).map(|item| before(item, &["AS"])).filter(|item| item.len() == 1).map(|item| &item[0]);
    let arguments = query.windows(3).filter(|three| three[0].is('(') && three[2].is(')')).map(|three| &three[1]);
    let is_comparison = |three: &&[Token]| {
        three[0].is_any(&["WHERE", "AND", "OR"]) && ['=', '<', '>'].iter().any(|&sign| three[2].is(sign))
    };
    let compared = query.windows(3).filter(is_comparison).map(|three| &three[1]);
    // An alias follows `AS` or its expression, and a lambda's parameter comes before `->`.
    let aliases = items(list).filter(|item| item.len() > 1).filter_map(|item| item.last());
    let aliases: Vec<&Token> =
        aliases.chain(query.windows(2).filter(|two| two[0].is_word("AS")).map(|two| &two[1])).collect();
    let has_lambda = query.windows(2).any(|two| two[0].is('-') && two[1].is('>'));
    // In `CAST(x AS Nullable(String))` or after `::`, a type stands where an argument could.
    let has_cast = query.iter().any(|token| token.is(':') || token.is_word("CAST"));
    let is_column = |token: &&Token| {
        let is_alias = aliases.iter().any(|alias| alias.identifier() == token.identifier());
        !is_alias && !has_lambda && !has_cast && !token.is_any(&["NULL", "TRUE", "FALSE", "NAN", "INF"])
    };
    let names = listed.chain(arguments).chain(compared).filter(is_column).filter_map(Token::identifier);
    // A name that begins with an underscore can be that of a virtual column.
    Some(names.filter(|name| name.starts_with(char::is_alphabetic) && !name.contains('.')).map(Name::from).collect())
}

/// The table of which a query gives every row, and the address that `remote` gives for it.
pub fn copied_table(tokens: &[Token], database: &str) -> Option<(ObjectName, Option<Name>)> {
    let filters = ["WHERE", "PREWHERE", "GROUP", "HAVING", "LIMIT", "SAMPLE", "DISTINCT"];
    let query = plain_query(tokens).filter(|query| !query.iter().any(|token| token.is_any(&filters)))?;
    let from = after(query, "FROM")?;
    if !from.get(1).is_some_and(|next| next.is('(')) {
        return Some((qualified(from, database)?.0, None));
    }
    let arguments: Vec<&[Token]> = items(bracketed(&from[1..])).collect();
    let address = single(arguments.first()?).filter(|_| from[0].is_any(&["remote", "remoteSecure"]))?;
    let own_database = single(arguments.get(1)?).filter(|name| !name.contains('.'));
    let table = match own_database.zip(arguments.get(2)) {
        Some((database, table)) => argument_name(table, database)?,
        None => argument_name(arguments[1], database)?,
    };
    Some((table, Some(address.into())))
}

/// Whether it calls a table function with a string, other than `remote` with just an address and a table.
pub fn has_table_function(tokens: &[Token]) -> bool {
    let calls =
        (2..tokens.len()).filter(|&at| tokens[at].is('(') && tokens[at - 2].is_any(&["FROM", "JOIN", "FUNCTION"]));
    calls.map(|at| (&tokens[at - 1], bracketed(&tokens[at..]))).any(|(function, arguments)| {
        let is_plain_remote = function.is_word("remote") && items(arguments).count() <= 3;
        !is_plain_remote && arguments.iter().any(|token| matches!(token.kind, Kind::Text(_)))
    })
}

fn tables(tokens: &[Token], database: &str) -> Vec<ObjectName> {
    let is_alias = |name: &str| {
        tokens.windows(3).any(|three| three[0].identifier() == Some(name) && three[1].is_word("AS") && three[2].is('('))
    };
    // `FROM` also stands in functions such as EXTRACT, so it counts only within the brackets of a SELECT.
    let mut found = Vec::new();
    let mut has_select = vec![false];
    for (index, token) in tokens.iter().enumerate() {
        let after = |keyword| index > 0 && tokens[index - 1].is_word(keyword);
        let is_column = after("SELECT")
            || tokens.get(index + 1).is_some_and(|next| next.is_word("AS") || next.is_word("FROM"))
            || (index > 0 && tokens[index - 1].is('.'));
        let in_select = has_select.last() == Some(&true);
        match token.kind {
            Kind::Symbol('(') => has_select.push(false),
            Kind::Symbol(')') if has_select.len() > 1 => _ = has_select.pop(),
            _ if token.is_word("SELECT") => *has_select.last_mut().expect("the outermost stays") = true,
            _ if in_select
                && (token.is_word("FROM") && !after("DISTINCT") && !after("FILL") && !is_column
                    || token.is_word("JOIN") && !after("ARRAY")) =>
            {
                let Some((name, length)) = qualified(&tokens[index + 1..], database) else { continue };
                let is_function = tokens.get(index + 1 + length).is_some_and(|next| next.is('('));

                if !(is_function || name.is_built_in() || length == 1 && is_alias(&name.name)) {
                    found.push(name);
                }
            }
            _ => {}
        }
    }
    found
}

pub fn dictionaries(tokens: &[Token], database: &str) -> Vec<ObjectName> {
    let takes_dictionary = |token: &Token| {
        let function = token.identifier().unwrap_or_default().to_ascii_lowercase();
        ["dictget", "dicthas", "dictisin"].iter().any(|family| function.starts_with(family)) || function == "dictionary"
    };
    let calls = (2..tokens.len()).filter(|&at| tokens[at - 1].is('(') && takes_dictionary(&tokens[at - 2]));
    calls.filter_map(|at| argument_name(&tokens[at..], database)).collect()
}

/// A name as a function's argument: `'db.name'` or `db.name`.
pub fn argument_name(tokens: &[Token], database: &str) -> Option<ObjectName> {
    let Kind::Text(text) = &tokens.first()?.kind else {
        let is_computed = |length: usize| tokens.get(length).is_some_and(|next| next.is('('));
        return qualified(tokens, database).filter(|(_, length)| !is_computed(*length)).map(|(name, _)| name);
    };
    let (database, name) = text.split_once('.').unwrap_or((database, text));
    Some(ObjectName { database: database.trim_matches('`').into(), name: name.trim_matches('`').into() })
}

/// `name` or `db.name` at the start of the tokens, and how many it takes.
pub fn qualified(tokens: &[Token], database: &str) -> Option<(ObjectName, usize)> {
    let first = tokens.first()?.identifier()?;
    match tokens.get(2).and_then(Token::identifier).filter(|_| tokens[1].is('.')) {
        Some(name) => Some((ObjectName { database: first.into(), name: name.into() }, 3)),
        None => Some((ObjectName { database: database.into(), name: first.into() }, 1)),
    }
}
