//! Integer microseconds, on two clocks.

use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

/// A length of simulated time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Duration(u64);

impl Duration {
    /// No time at all.
    pub const ZERO: Self = Self(0);

    /// That many microseconds.
    pub const fn micros(count: u64) -> Self {
        Self(count)
    }

    /// That many milliseconds.
    pub const fn millis(count: u64) -> Self {
        Self(count * 1_000)
    }

    /// That many seconds.
    pub const fn secs(count: u64) -> Self {
        Self(count * 1_000_000)
    }

    /// That many minutes.
    pub const fn mins(count: u64) -> Self {
        Self::secs(count * 60)
    }

    /// That many hours.
    pub const fn hours(count: u64) -> Self {
        Self::mins(count * 60)
    }

    /// That many days.
    pub const fn days(count: u64) -> Self {
        Self::hours(count * 24)
    }

    /// The length in microseconds.
    pub const fn as_micros(self) -> u64 {
        self.0
    }

    /// The length in seconds, for output.
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// The longest whole multiple of `period` that fits.
    pub const fn floor_to(self, period: Self) -> Self {
        Self(self.0 - self.0 % period.0)
    }

    /// The difference, or zero if `other` is longer.
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// Writes the form that scenarios read, such as `1h30m` or `2.5s`. From one second up it is cut to milliseconds.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (1..1_000_000).contains(&self.0) {
            return f.pad(&format!("{}ms", self.0 as f64 / 1e3));
        }
        let mut text = String::new();
        let mut millis = self.0 / 1_000;
        for (unit, length) in [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000)] {
            if millis >= length {
                text += &format!("{}{unit}", millis / length);
                millis %= length;
            }
        }
        if millis > 0 || text.is_empty() {
            text += &format!("{}s", millis as f64 / 1e3);
        }
        f.pad(&text)
    }
}

impl Add for Duration {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Duration {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Mul<u64> for Duration {
    type Output = Self;
    #[inline]
    fn mul(self, factor: u64) -> Self {
        Self(self.0 * factor)
    }
}

impl Div<u64> for Duration {
    type Output = Self;
    #[inline]
    fn div(self, divisor: u64) -> Self {
        Self(self.0 / divisor)
    }
}

/// The durations from `low` up to `high`, to draw from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DurationRange {
    /// The shortest.
    pub low: Duration,
    /// The bound, which is drawn only if it equals `low`.
    pub high: Duration,
}

impl DurationRange {
    /// From `low` up to `high`.
    pub const fn new(low: Duration, high: Duration) -> Self {
        assert!(low.0 <= high.0);
        Self { low, high }
    }

    /// Always the same duration.
    pub const fn exactly(duration: Duration) -> Self {
        Self::new(duration, duration)
    }
}

macro_rules! instant {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub(crate) u64);

        impl $name {
            /// When the simulation begins.
            pub const ZERO: Self = Self(0);
            /// Later than any instant of a run.
            pub const NEVER: Self = Self(u64::MAX / 2);

            /// The wait until the first of `self + period`, `self + 2 * period`, ... that comes after `now`.
            #[inline]
            pub fn until_next(self, period: Duration, now: Self) -> Duration {
                Duration(period.0 - (now.0 - self.0) % period.0)
            }
        }

        impl Add<Duration> for $name {
            type Output = Self;
            #[inline]
            fn add(self, duration: Duration) -> Self {
                Self(self.0 + duration.0)
            }
        }

        /// The time since `earlier`, or zero if that is later.
        impl Sub for $name {
            type Output = Duration;
            #[inline]
            fn sub(self, earlier: Self) -> Duration {
                Duration(self.0.saturating_sub(earlier.0))
            }
        }
    };
}

instant! {
    /// An instant on the calendar, which includes skipped time. Use it for the age of a one-off event.
    Time
}

instant! {
    /// An instant on the clock that drives timers, which stands still while idle time is skipped. Use it for what an
    /// idle system keeps renewing, such as the last heartbeat.
    Tick
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_print_as_users_write_them() {
        let printed = [0, 200, 500_000, 2_500_000, 5_400_000_000, 90_001_000_000].map(|us| Duration(us).to_string());
        assert_eq!(printed, ["0s", "0.2ms", "500ms", "2.5s", "1h30m", "1d1h1s"]);
    }

    #[test]
    fn the_next_period_is_strictly_later() {
        assert_eq!(Tick(3).until_next(Duration(10), Tick(13)), Duration(10));
        assert_eq!(Tick(3).until_next(Duration(10), Tick(22)), Duration(1));
    }
}
