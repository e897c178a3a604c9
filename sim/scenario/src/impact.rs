//! What a procedure costs the users of a system.

use std::collections::BTreeMap;

use churnsim_engine::{Duration, Share};
use serde::{Deserialize, Serialize};

/// How well a system serves at one instant. See [`Monitoring::service`](crate::Monitoring::service).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Service {
    /// The share of the running nodes through which a write would fail or be held.
    pub failing: Share,
    /// How many more voters or replicas could be lost, once there are any.
    pub tolerance: Option<u64>,
    /// The elections won since time 0.
    pub elections: u64,
}

/// One measure of impact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    /// The time in which no write could succeed at once, in all.
    Outage,
    /// The same, at a stretch.
    LongestOutage,
    /// The time in which a write through a running node would fail or be held, averaged over those nodes.
    ClientOutage,
    /// Elections won.
    Elections,
    /// The fewest further voters or replicas that could have been lost.
    LeastTolerance,
}

impl Figure {
    /// Every figure.
    pub const ALL: [Self; 5] =
        [Self::Outage, Self::LongestOutage, Self::ClientOutage, Self::Elections, Self::LeastTolerance];

    /// Its key in a budget and in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Outage => "outage",
            Self::LongestOutage => "longest_outage",
            Self::ClientOutage => "client_outage",
            Self::Elections => "elections",
            Self::LeastTolerance => "least_tolerance",
        }
    }

    /// What a budget for it bounds.
    pub const fn doc(self) -> &'static str {
        match self {
            Self::Outage => "The most time in which no write can succeed at once, in all",
            Self::LongestOutage => "The most time in which no write can succeed at once, at a stretch",
            Self::ClientOutage => {
                "The most time in which a write through a running node fails or is held, averaged over the nodes"
            }
            Self::Elections => "The most elections",
            Self::LeastTolerance => "The fewest further voters or replicas that can be lost at any instant",
        }
    }

    /// Whether it is a time, and not a count.
    pub const fn is_time(self) -> bool {
        matches!(self, Self::Outage | Self::LongestOutage | Self::ClientOutage)
    }
}

/// The impact of one run, from time 0 until the aftermath first acts. Times are rounded up to milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Impact {
    /// See [`Figure::Outage`].
    pub outage: Duration,
    /// See [`Figure::LongestOutage`].
    pub longest_outage: Duration,
    /// See [`Figure::ClientOutage`].
    pub client_outage: Duration,
    /// See [`Figure::Elections`].
    pub elections: u64,
    /// See [`Figure::LeastTolerance`].
    pub least_tolerance: u64,
    /// Whether writes could succeed through every running node when measuring ended. If not, the outages are lower bounds.
    pub has_recovered: bool,
}

impl Impact {
    /// A count, or a time in milliseconds.
    pub fn get(&self, figure: Figure) -> u64 {
        let millis = |time: Duration| time.as_micros() / 1000;
        match figure {
            Figure::Outage => millis(self.outage),
            Figure::LongestOutage => millis(self.longest_outage),
            Figure::ClientOutage => millis(self.client_outage),
            Figure::Elections => self.elections,
            Figure::LeastTolerance => self.least_tolerance,
        }
    }
}

/// One figure over many runs. Values are counts, or milliseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The median.
    pub median: f64,
    /// The greatest value, or the least tolerance.
    pub worst: u64,
    /// The first seed with that value.
    pub worst_seed: u64,
}

/// How often a figure had one value, and on which seed first.
#[derive(Clone, Copy, Debug)]
struct Occurrences {
    runs: u64,
    first_seed: u64,
}

/// The impact of many runs.
#[derive(Clone, Debug, Default)]
pub struct ImpactTally {
    /// How many runs were measured.
    pub runs: u64,
    /// In how many of them writes had not resumed when measuring ended.
    pub unrecovered: u64,
    values: [BTreeMap<u64, Occurrences>; Figure::ALL.len()],
}

impl ImpactTally {
    /// Counts one more run.
    pub fn add(&mut self, seed: u64, impact: &Impact) {
        self.runs += 1;
        self.unrecovered += u64::from(!impact.has_recovered);
        for figure in Figure::ALL {
            let occurrences = self.values[figure as usize].entry(impact.get(figure));
            occurrences.or_insert(Occurrences { runs: 0, first_seed: seed }).runs += 1;
        }
    }

    /// Each value of a figure in rising order, and how many runs had it.
    pub fn values(&self, figure: Figure) -> impl Iterator<Item = (u64, u64)> + Clone {
        self.values[figure as usize].iter().map(|(value, occurrences)| (*value, occurrences.runs))
    }

    /// `None` if no run was measured.
    pub fn spread(&self, figure: Figure) -> Option<Spread> {
        let values = &self.values[figure as usize];
        let worst = if figure == Figure::LeastTolerance { values.first_key_value() } else { values.last_key_value() };
        let (worst, Occurrences { first_seed, .. }) = worst?;
        let nth = |place: u64| {
            let mut passed = 0;
            let (value, _) = self.values(figure).find(|(_, runs)| {
                passed += runs;
                passed > place
            })?;
            Some(value as f64)
        };
        let median = (nth((self.runs - 1) / 2)? + nth(self.runs / 2)?) / 2.0;
        Some(Spread { median, worst: *worst, worst_seed: *first_seed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_is_the_greatest_value_or_the_least_tolerance() {
        let mut tally = ImpactTally::default();
        for (seed, value) in [(0, 2), (1, 7), (2, 1), (3, 7)] {
            tally.add(seed, &Impact { elections: value, least_tolerance: value, ..Impact::default() });
        }
        assert_eq!(tally.spread(Figure::Elections), Some(Spread { median: 4.5, worst: 7, worst_seed: 1 }));
        assert_eq!(tally.spread(Figure::LeastTolerance), Some(Spread { median: 4.5, worst: 1, worst_seed: 2 }));
    }
}
