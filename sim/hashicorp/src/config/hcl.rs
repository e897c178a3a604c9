//! HCL 1, the dialect that the products read. The HCL crates read HCL 2, which refuses files that they take: quoted keys,
//! commas between attributes, and several attributes on one line.

use std::sync::Arc;

use churnsim_scenario::{Error, Node, Result, Source, Value, limits};

/// Reads a file into a map. A block that is repeated becomes a list of maps.
pub fn parse(source: &Arc<Source>) -> Result<Node> {
    let mut parser = Parser { source, at: 0 };
    let body = parser.body(0)?;
    if parser.peek()?.is_some() { Err(parser.error("a `}` without its `{`")) } else { Ok(body) }
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    at: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    fn error(&self, what: &str) -> Error {
        self.source.span(self.at..self.at).error(format!("invalid HCL: {what}"))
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
            let value = if self.eat('=')? { self.value(depth + 1)? } else { self.block(depth + 1)? };
            self.eat(',')?;
            if entries.len() == 1000 {
                return Err(self.error("more than 1000 keys in one block"));
            }
            match entries.iter_mut().find(|(known, _)| known.key() == key.key()) {
                None => entries.push((key, value)),
                Some((_, known)) if known.as_text().is_some() || value.as_text().is_some() => {
                    return Err(key.error(format!("the key {} is repeated", key.mention())));
                }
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
            Some('"') if depth < limits::YAML_DEPTH => {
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
            return if self.eat('}')? { Ok(body) } else { Err(body.error("invalid HCL: a `{` without its `}`")) };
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
            rest[..length].to_owned()
        };
        Ok(self.node(Value::Scalar(text), start))
    }

    fn quoted(&mut self) -> Result<String> {
        let mut text = String::new();
        let mut letters = self.rest().char_indices().skip(1);
        while let Some((offset, letter)) = letters.next().filter(|(_, letter)| *letter != '\n') {
            match letter {
                '"' => {
                    self.at += offset + 1;
                    return Ok(text);
                }
                '\\' => text.extend(letters.next().map(|(_, escaped)| escaped)),
                _ => text.push(letter),
            }
        }
        Err(self.error("a string without its closing quote"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String> {
        parse(&Source::new("a.hcl", text)).map(|node| node.to_string())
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
