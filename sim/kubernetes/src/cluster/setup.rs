//! What a cluster is made of, and the rules that differ between its releases.

use churnsim_engine::{Duration, DurationRange};

/// A cluster, apart from what is applied to it.
#[derive(Clone, Copy)]
pub struct Setup {
    pub nodes: usize,
    /// The nodes are dealt out to the zones in turn.
    pub zones: usize,
    pub volumes: Volumes,
    /// From a pod's binding until its container runs.
    pub start_up: DurationRange,
    pub dns_ttl: Duration,
    /// How long a node may be silent.
    pub node_grace_period: Duration,
    pub max_unavailable_gate: Gate,
}

/// Where a volume can be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Volumes {
    /// On the node where it was made.
    Local,
    /// In the zone where it was made.
    Zonal,
    Anywhere,
}

/// The feature gate `MaxUnavailableStatefulSet`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Off,
    /// A rollout waits while too many wanted pods are unavailable.
    On,
    /// The same, but an old pod that is unavailable is replaced at once.
    OnAndHealing,
}

impl Setup {
    /// The defaults of release 1.`minor`.`patch`, on one node.
    pub fn of_release(minor: u32, patch: u32) -> Self {
        Self {
            nodes: 1,
            zones: 1,
            volumes: Volumes::Zonal,
            start_up: DurationRange::new(Duration::secs(1), Duration::secs(4)),
            dns_ttl: Duration::secs(5),
            node_grace_period: Duration::secs(if minor >= 32 { 50 } else { 40 }),
            max_unavailable_gate: match (minor, patch) {
                (35, ..=3) => Gate::On,
                (37.., _) => Gate::OnAndHealing,
                _ => Gate::Off,
            },
        }
    }
}
