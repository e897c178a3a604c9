//! Finds the parts of a statement that brackets, commas and keywords mark off.

use super::tokens::Token;

/// Says of each token in turn whether no bracket is open after it.
fn top_level() -> impl FnMut(&Token) -> bool {
    let mut depth = 0;
    move |token| {
        depth += i32::from(token.is('(') || token.is('[')) - i32::from(token.is(')') || token.is(']'));
        depth == 0
    }
}

/// Where the first of these keywords stands outside all brackets.
fn position(tokens: &[Token], keywords: &[&str]) -> Option<usize> {
    let mut is_top_level = top_level();
    tokens.iter().position(|token| is_top_level(token) && token.is_any(keywords))
}

/// The tokens after the keyword.
pub fn after<'a>(tokens: &'a [Token], keyword: &str) -> Option<&'a [Token]> {
    Some(&tokens[position(tokens, &[keyword])? + 1..])
}

/// The tokens before the first of the keywords, or else all.
pub fn before<'a>(tokens: &'a [Token], keywords: &[&str]) -> &'a [Token] {
    &tokens[..position(tokens, keywords).unwrap_or(tokens.len())]
}

/// What stands in the brackets that open the tokens.
pub fn bracketed(tokens: &[Token]) -> &[Token] {
    let end = tokens.iter().position(top_level());
    end.and_then(|end| tokens.get(1..end)).unwrap_or_default()
}

/// The items between the commas that stand outside all brackets.
pub fn items(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    let mut is_top_level = top_level();
    tokens.split(move |token| is_top_level(token) && token.is(',')).filter(|item| !item.is_empty())
}

/// The text of an item that is a single name or string, unless that is empty.
pub fn single(item: &[Token]) -> Option<&str> {
    if let [token] = item { token.content().filter(|text| !text.is_empty()) } else { None }
}
