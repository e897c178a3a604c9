//! Splits SQL into tokens. It also takes `SHOW CREATE` output as the client prints it, with `\n` and `\'` escaped.

use super::SyntaxError;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Word(String),
    /// In backticks or double quotes.
    Quoted(String),
    Text(String),
    Symbol(char),
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub offset: usize,
}

impl Token {
    pub fn is_word(&self, keyword: &str) -> bool {
        matches!(&self.kind, Kind::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    pub fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is_word(keyword))
    }

    pub fn is(&self, symbol: char) -> bool {
        self.kind == Kind::Symbol(symbol)
    }

    /// The text of a word or a quoted identifier.
    pub fn identifier(&self) -> Option<&str> {
        match &self.kind {
            Kind::Word(text) | Kind::Quoted(text) => Some(text),
            _ => None,
        }
    }

    /// The text of an identifier or a string.
    pub fn content(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { self.identifier() }
    }
}

pub fn tokenize(sql: &str) -> Result<Vec<Token>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut offset = 0;
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    while let Some(first) = sql[offset..].chars().next() {
        let rest = &sql[offset..];
        let unclosed = |what: &str| SyntaxError::new(offset, format!("{what} without its end"));
        let (kind, length) = if first.is_whitespace() {
            (None, first.len_utf8())
        } else if ["\\n", "\\t", "\\r"].iter().any(|escape| rest.starts_with(escape)) {
            (None, 2)
        } else if ["--", "//", "# ", "#!"].iter().any(|comment| rest.starts_with(comment)) {
            (None, rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (None, comment.find("*/").ok_or_else(|| unclosed("a comment"))? + 4)
        } else if let Some(escaped) = rest.strip_prefix("\\'") {
            // The string's own quotes are escaped once more, and do not end it.
            let mut ends = escaped.match_indices("\\'").map(|(at, _)| at);
            let length = ends.find(|&at| !escaped[..at].ends_with("\\\\")).ok_or_else(|| unclosed("a string"))?;
            (Some(Kind::Text(escaped[..length].replace("\\\\\\'", "'").replace("\\\\n", " "))), length + 4)
        } else if let Some(body) = rest.strip_prefix("$$") {
            let length = body.find("$$").ok_or_else(|| unclosed("a string"))?;
            (Some(Kind::Text(body[..length].to_owned())), length + 4)
        } else if "'`\"".contains(first) {
            let (text, length) = quoted(&rest[1..], first).ok_or_else(|| unclosed("a quote"))?;
            (Some(if first == '\'' { Kind::Text(text) } else { Kind::Quoted(text) }), length + 1)
        } else if is_in_word(first) {
            let length = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
            (Some(Kind::Word(rest[..length].to_owned())), length)
        } else {
            (Some(Kind::Symbol(first)), first.len_utf8())
        };
        tokens.extend(kind.map(|kind| Token { kind, offset }));
        offset += length;
    }
    Ok(tokens)
}

/// The text up to the closing quote, and the bytes that it takes with that quote.
fn quoted(rest: &str, quote: char) -> Option<(String, usize)> {
    let mut text = String::new();
    let mut letters = rest.char_indices().peekable();
    while let Some((offset, letter)) = letters.next() {
        match letter {
            '\\' => text.push(letters.next().map(|(_, escaped)| if "nrt".contains(escaped) { ' ' } else { escaped })?),
            _ if letter != quote || letters.next_if(|(_, next)| *next == quote).is_some() => text.push(letter),
            _ => return Some((text, offset + 1)),
        }
    }
    None
}
