//! Looking at a system costs about the square of its size, so large ones are looked at less often.

use churnsim_engine::{Duration, Hosts};

/// Up to this many hosts, every change is looked at when it happens.
const EXACT_HOSTS: usize = 64;
const BATCH: Duration = Duration::millis(100);

pub fn scaled(interval: Duration, hosts: &Hosts) -> Duration {
    interval * (1 + hosts.count() as u64 / 256)
}

/// How long changes may gather before they are looked at, if at all.
pub fn batch(hosts: &Hosts) -> Option<Duration> {
    (hosts.count() > EXACT_HOSTS).then(|| scaled(BATCH, hosts))
}
