//! `--shard I/N`: how a sweep's seeds are divided between machines.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Case;

/// One of `count` parts, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// The whole sweep.
    pub const ONLY: Self = Self { index: 1, count: 1 };

    pub fn count(self) -> u32 {
        self.count
    }

    /// This shard and the others of its sweep.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (1..=self.count).map(move |index| Self { index, ..self })
    }

    /// The stretch of each case's seeds that falls to this shard.
    pub fn seeds(self, cases: &[Case]) -> Vec<Range<u64>> {
        self.divide(cases.iter().map(|case| case.seeds.clone()))
    }

    /// Seeds that do not divide evenly go to the shards in turn, so that many small cases do not burden the first.
    fn divide(self, ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
        let count = u64::from(self.count);
        let mut place = u64::from(self.index - 1);
        let part = |seeds: Range<u64>| {
            let each = (seeds.end - seeds.start) / count;
            let spare = (seeds.end - seeds.start) % count;
            let start = seeds.start + place * each + place.min(spare);
            let part = start..start + each + u64::from(place < spare);
            place = (place + count - spare) % count;
            part
        };
        ranges.map(part).collect()
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse).filter(|shard| (1..=shard.count).contains(&shard.index));
        shard.ok_or_else(|| "a shard is I/N with I from 1 to N, such as 1/4".to_owned())
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn shards_cover_each_seed_once_and_are_even(count in 1..12u32, cases in prop::collection::vec((0..50u64, 1..30u64), 1..8)) {
            let ranges = || cases.iter().map(|&(start, length)| start..start + length);
            let parts: Vec<_> = Shard { index: 1, count }.all().map(|shard| shard.divide(ranges())).collect();
            for (case, range) in ranges().enumerate() {
                let mut seeds: Vec<u64> = parts.iter().flat_map(|part| part[case].clone()).collect();
                seeds.sort_unstable();
                prop_assert_eq!(seeds, range.collect::<Vec<_>>());
            }
            let loads = || parts.iter().map(|part| part.iter().map(|seeds| seeds.end - seeds.start).sum::<u64>());
            prop_assert!(loads().max().unwrap() - loads().min().unwrap() <= 1);
        }
    }
}
