//! The nodes' logs. A line is formatted only if somebody will read it.

use std::collections::BTreeSet;
use std::fmt;

use crate::{Fact, HostId, Hosts, Recorded, Time};

/// How serious a log line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Normal operation.
    Info,
    /// Something odd.
    Warn,
    /// Something failed.
    Error,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "[INFO]",
            Self::Warn => "[WARN]",
            Self::Error => "[ERROR]",
        })
    }
}

/// A line that a process logged.
#[derive(Clone, Debug)]
pub struct LogLine {
    /// When.
    pub at: Time,
    /// Where.
    pub host: HostId,
    /// How serious.
    pub level: Level,
    /// What.
    pub text: String,
}

/// A text that the log is watched for, numbered from 0 in the order given to [`Log::watch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PatternId(pub usize);

/// Keeps log lines, or just notes which hosts have logged certain texts.
#[derive(Debug, Default)]
pub struct Log {
    lines: Option<Vec<LogLine>>,
    facts: Vec<Recorded>,
    patterns: Vec<String>,
    matches: BTreeSet<(PatternId, HostId)>,
}

impl Log {
    /// Keeps every line and fact from now on.
    pub fn record(&mut self) {
        self.lines.get_or_insert_default();
    }

    /// Takes the lines kept so far.
    pub fn take_lines(&mut self) -> Vec<LogLine> {
        self.lines.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Takes the facts kept so far.
    pub fn take_facts(&mut self) -> Vec<Recorded> {
        std::mem::take(&mut self.facts)
    }

    /// Looks for these texts in every line from now on.
    pub fn watch(&mut self, patterns: &[String]) {
        self.patterns = patterns.to_vec();
    }

    /// Whether the host has logged a line that contains the pattern.
    pub fn has_matched(&self, pattern: PatternId, host: HostId) -> bool {
        self.matches.contains(&(pattern, host))
    }

    /// How many pairs of pattern and host have matched.
    pub fn match_count(&self) -> usize {
        self.matches.len()
    }

    #[inline]
    pub(crate) fn is_kept(&self) -> bool {
        self.lines.is_some()
    }

    #[inline]
    pub(crate) fn is_read(&self) -> bool {
        self.lines.is_some() || !self.patterns.is_empty()
    }

    /// Returns whether the line is its host's first match of some pattern.
    pub(crate) fn write(&mut self, line: LogLine) -> bool {
        let before = self.matches.len();
        if !self.patterns.is_empty() {
            let printed = format!("{:7} {}", line.level, line.text);
            let found = self.patterns.iter().enumerate().filter(|(_, pattern)| printed.contains(*pattern));
            self.matches.extend(found.map(|(index, _)| (PatternId(index), line.host)));
        }
        if let Some(lines) = &mut self.lines {
            lines.push(line);
        }
        self.matches.len() > before
    }
}

/// One host's log at this instant.
pub struct HostLog<'a> {
    pub(crate) at: Time,
    pub(crate) host: HostId,
    pub(crate) hosts: &'a Hosts,
    pub(crate) log: &'a mut Log,
}

impl HostLog<'_> {
    /// Whether facts are kept.
    #[inline]
    pub fn is_traced(&self) -> bool {
        self.log.is_kept()
    }

    /// Keeps a fact.
    pub fn write_fact(&mut self, fact: Fact) {
        self.log.facts.push((self.at, self.host, fact.locate(self.hosts, Some(self.host))));
    }

    /// Whether anybody reads the log.
    pub fn is_logging(&self) -> bool {
        self.log.is_read()
    }

    /// Writes a line to the log.
    pub fn write_log(&mut self, level: Level, text: String) {
        self.log.write(LogLine { at: self.at, host: self.host, level, text });
    }
}

/// Logs a line from a process: `log!(cx, Warn, "lost {peer}")`. The arguments are evaluated only if the log is read,
/// so they must have no side effects.
#[macro_export]
macro_rules! log {
    ($cx:expr, $level:ident, $($format:tt)*) => {
        if $cx.is_logging() {
            let text = format!($($format)*);
            $cx.write_log($crate::Level::$level, text);
        }
    };
}
