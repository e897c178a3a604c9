//! HCL 1 and its JSON form, as the products read them. The HCL crates read HCL 2, which refuses files that they take:
//! quoted keys, commas between attributes, and several attributes on one line.

use std::sync::Arc;

use churnsim_scenario::{Error, Node, Result, Source, Value, limits};

#[derive(Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum Syntax {
    #[display("HCL")]
    Hcl,
    #[display("JSON")]
    Json,
}

/// Reads a file into a map. Of a repeated key the last value counts, but in HCL lists and blocks add up to a list.
pub fn parse(source: &Arc<Source>, syntax: Syntax) -> Result<Node> {
    let mut parser = Parser { source, syntax, at: 0 };
    let body = match (syntax, parser.peek()?) {
        (Syntax::Json, Some('{')) => parser.value(0)?,
        (Syntax::Json, Some(_)) => return Err(parser.error("expected an object")),
        _ => parser.body(0)?,
    };
    match parser.peek()? {
        Some('}') => Err(parser.error("a `}` without its `{`")),
        Some(_) => Err(parser.error("text after the object's end")),
        None => Ok(body),
    }
}

/// A number as Go reads it into an integer: `0x10` is 16, `010` is 8, and `3.7` is 3.
fn whole_number(word: &str) -> Option<i64> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let size = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&digits[2..], 16).ok()?,
        [b'0', rest @ ..] if !rest.is_empty() && rest.iter().all(u8::is_ascii_digit) => {
            i64::from_str_radix(digits, 8).ok()?
        }
        [b'0'..=b'9' | b'.', ..] => digits.parse().ok().or_else(|| Some(digits.parse::<f64>().ok()? as i64))?,
        _ => return None,
    };
    Some(if digits.len() < word.len() { -size } else { size })
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    syntax: Syntax,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    fn error(&self, what: &str) -> Error {
        self.source.span(self.at..self.at).error(format!("invalid {}: {what}", self.syntax))
    }

    fn node(&self, value: Value, start: usize) -> Node {
        Node::new(value, self.source.span(start..self.at))
    }

    /// The next character that is neither space nor comment.
    fn peek(&mut self) -> Result<Option<char>> {
        loop {
            self.at += self.rest().len() - self.rest().trim_start().len();
            let rest = self.rest();
            if rest.starts_with('#') || rest.starts_with("//") {
                self.at += rest.find('\n').unwrap_or(rest.len());
            } else if rest.starts_with("/*") {
                self.at += rest.find("*/").ok_or_else(|| self.error("a comment without its end"))? + 2;
            } else {
                return Ok(rest.chars().next());
            }
        }
    }

    fn eat(&mut self, wanted: char) -> Result<bool> {
        let is_there = self.peek()? == Some(wanted);
        self.at += usize::from(is_there);
        Ok(is_there)
    }

    fn body(&mut self, depth: usize) -> Result<Node> {
        let start = self.at;
        let mut entries = Vec::<(Node, Node)>::new();
        while self.peek()?.is_some_and(|next| next != '}') {
            let key = self.scalar()?;
            let syntax = self.syntax;
            let value = match syntax {
                Syntax::Json if !self.eat(':')? => return Err(self.error("expected `:` after a key")),
                Syntax::Hcl if !self.eat('=')? => self.block(depth + 1)?,
                _ => self.value(depth + 1)?,
            };
            self.eat(',')?;
            if entries.len() == 1000 {
                return Err(self.error("more than 1000 keys in one block"));
            }
            match entries.iter_mut().find(|(known, _)| known.key() == key.key()) {
                None => entries.push((key, value)),
                Some((_, known)) if self.syntax == Syntax::Json || value.as_text().is_some() => *known = value,
                Some((_, Node { value: Value::List(items), .. })) => items.extend_from_slice(value.one_or_many()),
                Some((_, known)) => {
                    known.value = Value::List([std::slice::from_ref(known), value.one_or_many()].concat())
                }
            }
        }
        Ok(self.node(Value::Map(entries), start))
    }

    /// What follows a key without `=`: a body, perhaps after labels.
    fn block(&mut self, depth: usize) -> Result<Node> {
        let start = self.at;
        match self.peek()? {
            Some(next) if (next == '"' || next.is_alphabetic()) && depth < limits::YAML_DEPTH => {
                let entry = (self.scalar()?, self.block(depth + 1)?);
                Ok(self.node(Value::Map(vec![entry]), start))
            }
            Some('{') => self.value(depth),
            _ => Err(self.error("expected `=` or `{` after a key")),
        }
    }

    fn value(&mut self, depth: usize) -> Result<Node> {
        if depth >= limits::YAML_DEPTH {
            return Err(self.error(&format!("nested deeper than the limit of {}", limits::YAML_DEPTH)));
        }
        if self.eat('{')? {
            let body = self.body(depth)?;
            return if self.eat('}')? {
                Ok(body)
            } else {
                Err(body.error(format!("invalid {}: a `{{` without its `}}`", self.syntax)))
            };
        }
        let start = self.at;
        let mut items = Vec::new();
        if !self.eat('[')? {
            return self.scalar();
        }
        while !self.eat(']')? {
            items.push(self.value(depth + 1)?);
            if !self.eat(',')? && self.peek()? != Some(']') {
                return Err(self.error("expected `,` or `]`"));
            }
        }
        Ok(self.node(Value::List(items), start))
    }

    fn scalar(&mut self) -> Result<Node> {
        let first = self.peek()?;
        let start = self.at;
        let rest = self.rest();
        let text = if first == Some('"') {
            self.quoted()?
        } else if let Some(after) = rest.strip_prefix("<<") {
            let (marker, lines) = after.split_once('\n').ok_or_else(|| self.error("a heredoc without its end"))?;
            let marker = marker.trim_start_matches('-').trim();
            let length: usize =
                lines.split_inclusive('\n').take_while(|line| line.trim() != marker).map(str::len).sum();
            let end = lines[length..].find(marker).ok_or_else(|| self.error("a heredoc without its end"))?;
            self.at += rest.len() - lines.len() + length + end + marker.len();
            lines[..length].to_owned()
        } else {
            let length =
                rest.find(|letter: char| !letter.is_alphanumeric() && !"_-.+".contains(letter)).unwrap_or(rest.len());
            if length == 0 {
                return Err(self.error("expected a key or a value"));
            }
            self.at += length;
            match &rest[..length] {
                "null" if self.syntax == Syntax::Json => return Ok(self.node(Value::Null, start)),
                word => whole_number(word).map_or_else(|| word.to_owned(), |number| number.to_string()),
            }
        };
        Ok(self.node(Value::Scalar(text), start))
    }

    fn quoted(&mut self) -> Result<String> {
        let mut text = String::new();
        let mut letters = self.rest().char_indices().skip(1);
        // Within `${...}`, quotes and line breaks do not end the string.
        let mut braces = 0;
        while let Some((offset, letter)) = letters.next().filter(|(_, letter)| *letter != '\n' || braces > 0) {
            match letter {
                '{' if braces > 0 || self.syntax == Syntax::Hcl && text.ends_with('$') => braces += 1,
                '}' if braces > 0 => braces -= 1,
                _ => {}
            }
            match letter {
                '"' if braces == 0 => {
                    self.at += offset + 1;
                    return Ok(text);
                }
                '\\' => text.extend(unescape(&mut letters.by_ref().map(|(_, letter)| letter))),
                _ => text.push(letter),
            }
        }
        Err(self.error("a string without its closing quote"))
    }
}

/// The letter that an escape stands for, from what follows its backslash.
fn unescape(letters: &mut impl Iterator<Item = char>) -> Option<char> {
    let digits = match letters.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        letter => return Some(letter),
    };
    char::from_u32(u32::from_str_radix(&letters.take(digits).collect::<String>(), 16).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String> {
        parse(&Source::new("a.hcl", text), Syntax::Hcl).map(|node| node.to_string())
    }

    #[test]
    fn it_reads_what_consul_reads() {
        let text = "# c\r\n\"server\" = true // c\nports { http = 1, dns = -1 } /* c */ a = [\"x\\\"\", 2,]\n\
                    service { name = \"a\" port = 1 }\nservice = { name = \"b\" }\nx \"y\" { z = <<-E\n t\n E\n}";
        let expected = r#"{ server: true, ports: { http: 1, dns: "-1" }, a: ["x\"", 2], service: [{ name: a, port: 1 }, { name: b }], x: { y: { z: " t\n" } } }"#;
        assert_eq!(read(text).unwrap(), expected);
    }

    #[test]
    fn an_error_has_a_place_and_quotes_no_line() {
        let error = read("a = 1\nencrypt = \"hunter2\nb = 2").unwrap_err().to_string();
        assert!(error.contains("a.hcl:2:11") && !error.contains("hunter2"), "{error}");
        assert!(read(&"a {".repeat(100_000)).unwrap_err().message().contains("nested deeper"));
    }
}
