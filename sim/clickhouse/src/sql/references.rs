//! Finds the tables and dictionaries that a stretch of SQL reads.

use super::ObjectName;
use super::tokens::{Kind, Token};

/// The tables after `FROM` and `JOIN`, and the dictionaries of `dictGet` and its kin.
pub fn reads(tokens: &[Token], database: &str) -> Vec<ObjectName> {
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
    found.extend(dictionaries(tokens, database));
    found.sort();
    found.dedup();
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
