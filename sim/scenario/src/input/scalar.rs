//! What a scalar can stand for.

use std::ops::{Range, RangeInclusive};

use churnsim_engine::{Duration, DurationRange, Share};

use super::mention::{figure, mention};
use super::{Error, Node, Result, suggest};
use crate::limits;

const UNITS: &[(&[&str], Duration)] = &[
    (&["us", "µs"], Duration::micros(1)),
    (&["ms"], Duration::millis(1)),
    (&["s", "sec", "secs", "second", "seconds"], Duration::secs(1)),
    (&["m", "min", "mins", "minute", "minutes"], Duration::mins(1)),
    (&["h", "hr", "hrs", "hour", "hours"], Duration::hours(1)),
    (&["d", "day", "days"], Duration::days(1)),
];
const UNITS_HELP: &str = "the units are ms, s, m, h and d, as in 500ms, 90s, 1h30m or 3d";

impl Node {
    /// `true` or `false`, also spelt `yes`, `no`, `on` or `off`.
    pub fn flag(&self) -> Result<bool> {
        match self.key().trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    /// A whole number.
    pub fn count(&self) -> Result<u64> {
        self.key().trim().parse().map_err(|_| self.expected("a whole number"))
    }

    /// A whole number within bounds.
    pub fn count_in(&self, bounds: RangeInclusive<u32>) -> Result<u32> {
        let count = self.count().ok().and_then(|count| count.try_into().ok()).filter(|count| bounds.contains(count));
        count.ok_or_else(|| self.expected(&format!("a whole number from {} to {}", bounds.start(), bounds.end())))
    }

    /// One of some words, in any letter case.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(self.key().trim()));
        let words = || choices.iter().map(|(word, _)| *word);
        chosen.inspect(|_| self.disclose()).map(|(_, value)| *value).ok_or_else(|| match self.as_text() {
            Some(_) => self.unknown("value", words()),
            None => self.expected(&format!("one of {}", words().collect::<Vec<_>>().join(", "))),
        })
    }

    /// One duration, such as `1h30m`.
    pub fn duration(&self) -> Result<Duration> {
        self.parsed("a duration such as 30s", parse_time)
    }

    /// A duration in a product's own config. It may be `0`, negative (taken as 0) or longer than any run.
    pub fn setting_duration(&self) -> Result<Duration> {
        self.parsed("a duration such as 30s", |text| {
            let unsigned = text.trim().trim_start_matches(['+', '-']);
            let micros = if unsigned == "0" { 0.0 } else { parse_micros(unsigned)? };
            let length = Duration::micros(micros.round() as u64).min(limits::RUN_TIME * 10);
            Ok(if text.trim().starts_with('-') { Duration::ZERO } else { length })
        })
    }

    /// A duration, or `A..B`.
    pub fn duration_range(&self) -> Result<DurationRange> {
        let (low, high) = self.parsed("a duration such as 30s", |text| parse_range(text, parse_time))?;
        Ok(DurationRange::new(low, high))
    }

    /// A percentage, such as `5%`.
    pub fn share(&self) -> Result<Share> {
        self.parsed("a share such as 5%", parse_share)
    }

    /// A percentage, or `A%..B%` with both ends included.
    pub fn share_range(&self) -> Result<RangeInclusive<Share>> {
        self.parsed("a share such as 90%..100%", |text| parse_range(text, parse_share)).map(|(low, high)| low..=high)
    }

    /// A count of seeds, or `A..B`.
    pub fn seeds(&self) -> Result<Range<u64>> {
        self.parsed("a count of seeds", parse_seeds)
    }

    fn parsed<T>(&self, what: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let text = self.as_text().filter(|_| !self.is_secret).ok_or_else(|| self.expected(what))?;
        parse(text).inspect(|_| self.disclose()).map_err(|error| error.or_at(&self.span))
    }
}

/// Reads a duration such as `500ms`, `1.5s` or `1h30m`.
pub fn parse_time(text: &str) -> Result<Duration> {
    let micros = parse_micros(text)?;
    if micros > limits::RUN_TIME.as_micros() as f64 {
        return Err(Error::new(format!("{} is longer than the limit of {}", figure(text), limits::RUN_TIME)));
    }
    Ok(Duration::micros(micros.round() as u64))
}

fn parse_micros(text: &str) -> Result<f64> {
    let invalid = |why: &str| Error::new(format!("{} is not a duration: {why}", figure(text))).help(UNITS_HELP);
    let is_digit = |letter: char| letter.is_ascii_digit() || letter == '.';
    let mut rest = text.trim();
    let mut micros = 0.0;
    loop {
        let (number, after) = rest.split_at(rest.find(|letter| !is_digit(letter)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_digit).unwrap_or(after.len()));
        let count: f64 = number.parse().map_err(|_| invalid("it must begin with a number"))?;
        micros += match unit.trim() {
            "ns" => count / 1000.0,
            unit => count * unit_length(unit).map_err(|why| invalid(&why))?.as_micros() as f64,
        };
        rest = after;
        if rest.is_empty() {
            return Ok(micros);
        }
    }
}

fn unit_length(unit: &str) -> std::result::Result<Duration, String> {
    let known = UNITS.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(unit)));
    match (unit, known) {
        ("", _) => Err("a number needs a unit".into()),
        ("M", _) => Err("`M` could mean months; write `m` for minutes".into()),
        (_, Some((_, length))) => Ok(*length),
        _ => Err(match suggest(unit, UNITS.iter().flat_map(|(names, _)| names.iter().copied())) {
            Some(closest) if unit.len() > 1 => format!("unknown unit {}; did you mean `{closest}`?", mention(unit)),
            _ => "unknown unit".to_owned(),
        }),
    }
}

fn parse_share(text: &str) -> Result<Share> {
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    match percent.filter(|percent| (0.0..=100.0).contains(percent)) {
        Some(percent) => Ok(Share::per_million((percent * 1e4).round() as u32)),
        None => Err(Error::new(format!("{} is not a share", figure(text))).help("write a percentage from 0% to 100%")),
    }
}

/// Reads a count of seeds from 0, or `A..B` with B excluded.
pub fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let number = |text: &str| {
        let invalid = |_| Error::new(format!("{} is not a whole number", figure(text))).help("write a count, or A..B");
        text.trim().parse::<u64>().map_err(invalid)
    };
    let (low, high) = if text.contains("..") { parse_range(text, number)? } else { (0, number(text)?) };
    if low == high {
        return Err(
            Error::new(format!("{} holds no seed", figure(text))).help("A..B leaves B out: seed 7 alone is 7..8")
        );
    }
    Ok(low..high)
}

fn parse_range<T: Copy + Ord>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<(T, T)> {
    let (low, high) = text.split_once("..").unwrap_or((text, text));
    let range = (parse(low.trim())?, parse(high.trim())?);
    if range.0 > range.1 {
        return Err(Error::new(format!("the range {} runs backwards", figure(text))).help("put the lower end first"));
    }
    Ok(range)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_people_type_them() {
        for (text, micros) in [("0.2ms", 200), ("90 S", 90_000_000), ("1h 30min", 5_400_000_000), ("0s", 0)] {
            assert_eq!(parse_time(text).unwrap(), Duration::micros(micros), "{text}");
        }
    }

    #[test]
    fn a_doubtful_duration_is_refused_with_the_units() {
        for text in ["30", "1M", "1h30", "", "-1s", "5 sceonds", "1y", "1.2.3s"] {
            assert!(parse_time(text).unwrap_err().to_string().contains("the units are"), "{text}");
        }
        assert!(parse_time("9999d").unwrap_err().message().contains("limit of 365d"));
    }

    #[test]
    fn seeds_are_a_count_or_a_range_that_is_not_empty() {
        assert_eq!((parse_seeds("3").unwrap(), parse_seeds("5 .. 8").unwrap()), (0..3, 5..8));
        assert!(["0", "4..4", "8..5", "x"].iter().all(|text| parse_seeds(text).is_err()));
    }
}
