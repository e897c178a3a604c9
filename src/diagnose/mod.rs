//! Finds the known failures whose simulated runs log the same kinds of line as a real log.

mod index;
mod words;

use std::collections::BTreeMap;

pub use self::index::{Failure, Index};
use self::words::Words;

/// Up to so many lines are an error that somebody has picked out, and not a log.
const PICKED_LINES: usize = 3;
const MOST_MATCHES: usize = 3;
/// A match is shown only if it is at least this good, as a share of the best.
const LEAST_SHARE: f64 = 0.5;
/// A whole log must be at least this like a failure's.
const LEAST_LIKENESS: f64 = 0.33;
/// How much more a line weighs that healthy runs do not log, or not that often.
const ALARM_WEIGHT: f64 = 2.0;
const MOST_COUNTED: u32 = 200;
const MOST_LINES_SHOWN: usize = 2;

/// How often a log has each of the index's lines.
pub struct Evidence<'a> {
    index: &'a Index,
    patterns: Vec<Words>,
    counts: BTreeMap<usize, u32>,
    /// The kinds that each distinct line is of.
    known: BTreeMap<Words, Vec<usize>>,
    mentions: BTreeMap<&'a str, usize>,
    lines: usize,
}

pub struct Match<'a> {
    pub failure: &'a Failure,
    /// From 0 to 1.
    pub likeness: f64,
    /// Lines of its runs that the log has too, and how often.
    pub shared: Vec<(&'a str, u32)>,
    /// Lines of its runs that the other matches lack, and whether the log has them.
    pub telling: Vec<(&'a str, bool)>,
}

impl<'a> Evidence<'a> {
    pub fn new(index: &'a Index) -> Self {
        let patterns = index.lines.iter().map(|line| Words::of_pattern(&line.words)).collect();
        let mentions = index.lines.iter().map(|line| (&*line.system, 0)).collect();
        Self { index, patterns, counts: BTreeMap::new(), known: BTreeMap::new(), mentions, lines: 0 }
    }

    pub fn lines(&self) -> usize {
        self.lines
    }

    pub fn add(&mut self, line: &str) {
        let words = Words::of_line(line);
        if words.is_empty() {
            return;
        }
        self.lines += 1;
        self.mentions.iter_mut().for_each(|(system, count)| *count += usize::from(words.has(system)));
        let kinds = self
            .known
            .entry(words)
            .or_insert_with_key(|words| words.best_among(&self.patterns, |kind| &self.index.lines[kind].system));
        kinds.iter().for_each(|&kind| *self.counts.entry(kind).or_default() += 1);
    }

    /// A part of a line stands for all the lines that have it.
    fn counts(&self) -> BTreeMap<usize, u32> {
        let mut counts = self.counts.clone();
        for words in self.known.keys().filter(|_| self.lines <= PICKED_LINES) {
            let wholes = (0..self.patterns.len()).filter(|&kind| words.is_part_of(&self.patterns[kind]));
            counts.extend(wholes.map(|kind| (kind, 1)));
        }
        counts
    }

    fn is_alarm(&self, kind: usize, count: u32) -> bool {
        let line = &self.index.lines[kind];
        line.is_warning && (self.lines <= PICKED_LINES || line.is_unusual(count))
    }

    /// The best first.
    pub fn matches(&self) -> Vec<Match<'a>> {
        let index = self.index;
        let counts = self.counts();
        let most_named = self.mentions.values().copied().max().unwrap_or_default();
        let is_meant =
            |failure: &&Failure| 2 * self.mentions.get(&*failure.system).copied().unwrap_or_default() >= most_named;
        let rate = |failure: &'a Failure| {
            let own = || counts.iter().filter(|(kind, _)| index.lines[**kind].system == failure.system);
            let alarms =
                own().filter(|(kind, count)| self.is_alarm(**kind, **count) && failure.lines.contains_key(kind));
            let mut shared = Vec::from_iter(alarms.map(|(kind, count)| (*kind, *count)));
            shared.sort_by(|one, other| self.weight(other.0, other.1).total_cmp(&self.weight(one.0, one.1)));
            let length = |counts: &mut dyn Iterator<Item = (&usize, &u32)>| {
                counts.map(|(kind, count)| self.weight(*kind, *count).powi(2)).sum::<f64>().sqrt()
            };
            let overlap = own().filter_map(|(kind, count)| {
                Some(self.weight(*kind, *count) * self.weight(*kind, *failure.lines.get(kind)?))
            });
            let likeness =
                failure.prior() * overlap.sum::<f64>() / length(&mut own()) / length(&mut failure.lines.iter());
            let shared = Vec::from_iter(
                shared.iter().take(MOST_LINES_SHOWN).map(|&(kind, count)| (&*index.lines[kind].example, count)),
            );
            (!shared.is_empty()).then_some(Match { failure, likeness, shared, telling: Vec::new() })
        };
        let mut matches = Vec::from_iter(index.failures.iter().filter(is_meant).filter_map(rate));
        matches.sort_by(|one, other| other.likeness.total_cmp(&one.likeness));
        let best = matches.first().map_or(0.0, |best| best.likeness);
        let least = if self.lines > PICKED_LINES { LEAST_LIKENESS.max(LEAST_SHARE * best) } else { LEAST_SHARE * best };
        let mut files = indexmap::IndexSet::new();
        matches.retain(|it| it.likeness >= least && files.insert(&it.failure.path));
        matches.truncate(MOST_MATCHES);
        let rivals = Vec::from_iter(matches.iter().map(|it| it.failure));
        matches.iter_mut().for_each(|it| it.telling = self.telling(it.failure, &rivals, &counts));
        matches
    }

    /// A line weighs more the fewer failures have it, and more the more often it comes.
    fn weight(&self, kind: usize, count: u32) -> f64 {
        let line = &self.index.lines[kind];
        let rarity = libm::log(1.0 + self.index.failures.len() as f64 / f64::from(line.files.max(1)));
        let alarm = if line.is_warning && line.is_unusual(count) { ALARM_WEIGHT } else { 1.0 };
        rarity * alarm * (1.0 + libm::log(count.min(MOST_COUNTED).into()))
    }

    fn telling(&self, failure: &Failure, rivals: &[&Failure], counts: &BTreeMap<usize, u32>) -> Vec<(&'a str, bool)> {
        let lines = &self.index.lines;
        let others = || rivals.iter().filter(|rival| rival.path != failure.path).flat_map(|rival| rival.lines.keys());
        let mut own = Vec::from_iter(
            failure.lines.iter().filter(|(kind, _)| !others().any(|other| lines[*other].words == lines[**kind].words)),
        );
        own.sort_by(|one, other| self.weight(*other.0, *other.1).total_cmp(&self.weight(*one.0, *one.1)));
        own.iter()
            .take(MOST_LINES_SHOWN)
            .map(|(kind, _)| (&*lines[**kind].example, counts.contains_key(kind)))
            .collect()
    }
}
