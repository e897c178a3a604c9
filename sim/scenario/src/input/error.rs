//! What is wrong with an input, and where.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::Span;
use crate::one_line;

/// The result of reading input.
pub type Result<T> = std::result::Result<T, Error>;

/// One fault in the user's input. It prints with its file, line and column, and without secrets.
#[derive(Clone, Debug)]
pub struct Error {
    message: String,
    span: Option<Span>,
    help: Option<String>,
    /// The first variant that has the fault, if the file itself has not.
    variant: Option<Box<str>>,
}

impl Error {
    /// An error without a place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: one_line(&message.into()).into_owned(), span: None, help: None, variant: None }
    }

    /// Adds advice on how to mend it.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(one_line(&help.into()).into_owned()), ..self }
    }

    /// Adds the closest of the known words as advice, or else lists them.
    #[must_use]
    pub fn suggesting<'a>(self, word: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        match suggest(word, known.iter().copied()) {
            Some(closest) => self.help(format!("did you mean `{closest}`?")),
            None if known.is_empty() => self,
            None if known.len() > 40 => self.help(format!("expected one of {}, ...", known[..40].join(", "))),
            None => self.help(format!("expected one of {}", known.join(", "))),
        }
    }

    /// Gives the error a place, unless it has one.
    #[must_use]
    pub fn or_at(self, span: &Span) -> Self {
        Self { span: self.span.or_else(|| Some(span.clone())), ..self }
    }

    /// Names the file, for an error that has no place in it.
    #[must_use]
    pub fn within(self, path: &str) -> Self {
        Self { message: format!("{}: {}", one_line(path), self.message), ..self }
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Where it is wrong.
    pub fn span(&self) -> Option<&Span> {
        self.span.as_ref()
    }

    /// The error as a compiler would print it, with or without colour.
    pub fn render(&self, is_styled: bool) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some(span) = &self.span {
            let path = one_line(&span.path().to_string_lossy()).into_owned();
            let (line, column) = span.position();
            group = match span.source.quotable_text().filter(|text| !text.is_empty()) {
                Some(text) => {
                    let rest = text.get(span.range.clone()).unwrap_or_default();
                    let end = span.range.start + rest.find(['\r', '\n']).unwrap_or(rest.len());
                    let mark = AnnotationKind::Primary.span(span.range.start.min(text.len())..end.min(text.len()));
                    group.element(Snippet::source(text).path(path).annotation(mark))
                }
                None => group.element(Origin::path(path).line(line).char_column(column)),
            };
        }
        if let Some(variant) = &self.variant {
            group = group.element(Level::NOTE.message(format!("in the variant `{variant}`")));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        if is_styled { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

/// The faults found in an input, each once, up to a screenful or two.
#[derive(Clone, Debug, Default)]
pub struct Errors(Vec<Error>);

impl Errors {
    const MOST: usize = 30;

    /// Adds an error, unless the same one stands at the same place.
    pub fn push(&mut self, error: Error) {
        if self.0.len() < Self::MOST && !self.has(&error) {
            self.0.push(error);
        }
    }

    /// Adds the errors of another input.
    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|error| self.push(error));
    }

    /// Adds the errors that only this variant has, and says so in each.
    pub(crate) fn append_of_variant(&mut self, other: Self, variant: &str) {
        for error in other.0 {
            if !self.has(&error) {
                self.push(Error { variant: Some(one_line(variant).into()), ..error });
            }
        }
    }

    fn has(&self, error: &Error) -> bool {
        let place = |error: &Error| error.span.as_ref().map(|span| (span.path().to_owned(), span.range.start));
        self.0.iter().any(|known| known.message == error.message && place(known) == place(error))
    }

    /// Keeps the error, if there is one, so that reading can go on.
    pub fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// The value, unless there were errors.
    pub fn or<T>(self, value: T) -> std::result::Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    /// Whether there is no error.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The errors, in the order found.
    pub fn iter(&self) -> impl Iterator<Item = &Error> {
        self.0.iter()
    }
}

impl From<Error> for Errors {
    fn from(error: Error) -> Self {
        Self(vec![error])
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|error| writeln!(f, "{error}"))
    }
}

impl std::error::Error for Errors {}

/// The known word that `word` is most likely a slip for.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.trim().to_lowercase();
    let allowed = (word.chars().count() / 3).clamp(1, 4);
    let near = known.into_iter().filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed);
    let scored = near.map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    scored.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance).map(|(_, word)| word)
}
