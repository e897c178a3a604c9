//! Counts and samples, and whether chance could explain the difference between two of them.

use std::fmt;

/// A difference that chance gives less often than this is a miss.
pub const SIGNIFICANCE: f64 = 0.05;

/// In how many runs something was seen.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub seen: u32,
    pub runs: u32,
}

impl Count {
    /// Fisher's exact test, two-sided: how often one true share gives two counts that differ as much as these.
    pub fn chance_beside(self, other: Self) -> f64 {
        let seen = self.seen + other.seen;
        let ways = |own: u32| choose(self.runs, own) * choose(other.runs, seen - own);
        let splits = seen.saturating_sub(other.runs)..=seen.min(self.runs);
        let observed = ways(self.seen) * (1.0 + 1e-9);
        let as_rare: f64 = splits.clone().map(ways).filter(|&ways| ways <= observed).sum();
        as_rare / splits.map(ways).sum::<f64>()
    }
}

fn choose(of: u32, count: u32) -> f64 {
    (1..=count).map(|step| f64::from(of - count + step) / f64::from(step)).product()
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.seen, self.runs)
    }
}

/// Times in seconds, in rising order. There is at least one.
pub struct Samples(pub Vec<f64>);

impl Samples {
    pub fn new(mut seconds: Vec<f64>) -> Self {
        seconds.sort_by(f64::total_cmp);
        Self(seconds)
    }

    /// Interpolates between the two nearest samples.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let place = fraction * (self.0.len() - 1) as f64;
        let below = self.0[place.floor() as usize];
        let above = self.0[place.ceil() as usize];
        below + (above - below) * place.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Kolmogorov-Smirnov: whether chance would put the two distributions this far apart at least one time in 20.
    pub fn could_be_like(&self, other: &Self) -> bool {
        let share = |samples: &Self, at: f64| samples.0.partition_point(|&it| it <= at) as f64 / samples.0.len() as f64;
        let gaps = self.0.iter().chain(&other.0).map(|&at| (share(self, at) - share(other, at)).abs());
        gaps.fold(0.0, f64::max) <= 1.36 * (1.0 / self.0.len() as f64 + 1.0 / other.0.len() as f64).sqrt()
    }
}
