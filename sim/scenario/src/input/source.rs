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
    /// Where the secrets are. Until that is known, no error may quote the text.
    secrets: OnceLock<Vec<Range<usize>>>,
    /// Where the scalars start that have been read as paths.
    paths: Mutex<BTreeSet<usize>>,
    /// The start and end of each scalar that a reader has made a secret.
    withheld: Mutex<BTreeMap<usize, usize>>,
}

impl Source {
    /// A text that errors will place at `path`. Paths within it are relative to that.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        let (secrets, paths, withheld) = Default::default();
        Arc::new(Self { path: path.into(), text: text.into(), secrets, paths, withheld })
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

    pub(super) fn withheld(&self) -> MutexGuard<'_, BTreeMap<usize, usize>> {
        self.withheld.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn allow_quoting(&self, secrets: Vec<Range<usize>>) {
        self.secrets.get_or_init(|| secrets);
    }

    /// The text with its secrets blanked, byte for byte.
    pub(super) fn quotable_text(&self) -> Option<String> {
        let mut bytes = self.text.clone().into_bytes();
        for secret in self.secrets.get()?.iter().cloned().chain(self.withheld().iter().map(|(&start, &end)| start..end))
        {
            bytes.get_mut(secret)?.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b'*');
        }
        String::from_utf8(bytes).ok()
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

    /// The file.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The line and column of the start, from 1.
    pub fn position(&self) -> (usize, usize) {
        let before = self.source.text.get(..self.range.start).unwrap_or(&self.source.text);
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }
}
