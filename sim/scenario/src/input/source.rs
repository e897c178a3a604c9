//! Input texts, and places in them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::{Error, Result};
use crate::limits;

/// The text of a file or of a command-line option.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    text: String,
    /// Where the scalars are. Until that is known, no error may quote the text.
    scalars: OnceLock<Vec<Scalar>>,
    /// Where the scalars start that have been read as paths.
    paths: Mutex<BTreeSet<usize>>,
    /// What readers have said of the scalars, by where each starts. A mark only ever rises, so threads that read the
    /// same tree cannot undo each other's.
    marks: Mutex<BTreeMap<usize, Mark>>,
}

/// A key or value in a source.
#[derive(Debug)]
pub(super) struct Scalar {
    pub range: Range<usize>,
    /// Whether its shape shows it to be no secret.
    pub is_plain: bool,
}

/// What a reader has said of a scalar. The later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    Withheld,
    Disclosed,
}

impl Source {
    /// A text that errors will place at `path`. Paths within it are relative to that.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            text: text.into(),
            scalars: OnceLock::new(),
            paths: Mutex::default(),
            marks: Mutex::default(),
        })
    }

    /// Reads a file of UTF-8, or of UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
        if bytes.len() as u64 > limits::FILE_BYTES {
            return Err(Error::new(format!("{} is larger than the limit of 1 MiB", path.display())));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self::new(path, text);
        match source.text.find(['\u{fffd}', '\0']).filter(|&at| is_malformed || source.text[at..].starts_with('\0')) {
            Some(at) => Err(source.span(at..at).error("this is not UTF-8 text").help("save the file as UTF-8")),
            None => Ok(source),
        }
    }

    /// The path under which the text is known.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// That range of bytes.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span { source: Arc::clone(self), range }
    }

    pub(super) fn paths(&self) -> MutexGuard<'_, BTreeSet<usize>> {
        self.paths.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn marks(&self) -> MutexGuard<'_, BTreeMap<usize, Mark>> {
        self.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn allow_quoting(&self, scalars: Vec<Scalar>) {
        self.scalars.get_or_init(|| scalars);
    }

    /// The text, byte for byte, with stars for all but its punctuation and the scalars that are known to be harmless.
    pub(super) fn quotable_text(&self) -> Option<String> {
        let text = self.text.as_bytes();
        let is_punctuation = |byte: &u8| b" \t\r\n{}[],:-#".contains(byte);
        let mut quotable: Vec<u8> = text.iter().map(|byte| if is_punctuation(byte) { *byte } else { b'*' }).collect();
        let marks = self.marks();
        for Scalar { range, is_plain } in self.scalars.get()? {
            let is_shown = marks.get(&range.start).map_or(*is_plain, |mark| *mark == Mark::Disclosed);
            for at in range.clone() {
                let byte = *text.get(at)?;
                quotable[at] = if is_shown || byte == b'\n' { byte } else { b'*' };
            }
        }
        String::from_utf8(quotable).ok()
    }
}

/// A stretch of a [`Source`].
#[derive(Clone, Debug)]
pub struct Span {
    pub(super) source: Arc<Source>,
    pub(super) range: Range<usize>,
}

impl Span {
    /// An error at this place.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).or_at(self)
    }

    pub(super) fn mark(&self) -> Option<Mark> {
        self.source.marks().get(&self.range.start).copied()
    }

    pub(super) fn raise_mark(&self, mark: Mark) {
        let mut marks = self.source.marks();
        let known = marks.entry(self.range.start).or_insert(mark);
        *known = mark.max(*known);
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Its bytes, if it is a stretch of that source.
    pub fn range_in(&self, source: &Arc<Source>) -> Option<Range<usize>> {
        Arc::ptr_eq(&self.source, source).then(|| self.range.clone())
    }

    /// The line and column of the start, from 1.
    pub fn position(&self) -> (usize, usize) {
        let before = self.source.text.get(..self.range.start).unwrap_or(&self.source.text);
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}
