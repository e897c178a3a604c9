//! What a run leaves behind. All times count from time 0, the first step.

use std::fmt;

use churnsim_engine::{Digest, Duration, Level};
use serde::{Deserialize, Serialize};

/// How a run ended. Where several apply, it is the last of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Every step was done and every invariant held.
    Pass,
    /// An invariant was violated.
    Violated,
    /// A step was refused or timed out.
    Stuck,
    /// The run could not be finished.
    Error,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Violated => "violated",
            Self::Stuck => "stuck",
            Self::Error => "error",
        })
    }
}

/// Why a run could not be finished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunError {
    /// The scenario passed a limit, or its `expr` failed.
    Limit(String),
    /// churnsim or the model is at fault: it panicked, or a claim of idleness proved false.
    Fault(String),
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Limit(what) => f.write_str(what),
            Self::Fault(what) => write!(f, "a fault in churnsim: {what}"),
        }
    }
}

/// An invariant that broke in a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Violation {
    /// The invariant.
    pub invariant: String,
    /// See [`Breach::kind`](crate::Breach::kind).
    pub kind: String,
    /// The handle of the node on which it first broke.
    pub node: Option<String>,
    /// When it first broke: for a `within` invariant, when the window ran out.
    pub at: Duration,
    /// When its condition had turned false.
    pub since: Duration,
    /// From when it held again for the rest of the run, if it did.
    pub healed: Option<Duration>,
    /// Why it first broke.
    pub detail: String,
}

impl Violation {
    /// Whether it is of a condition that lasts, and not of one instant, as a failed `assert` is.
    pub fn can_heal(&self) -> bool {
        crate::plan::COMMON.iter().all(|(name, ..)| *name != self.invariant)
    }
}

/// The step at which a run got stuck.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stuck {
    /// When.
    pub at: Duration,
    /// The step's number and title.
    pub step: String,
    /// What went wrong.
    pub reason: String,
}

/// How long a step with `measure` took.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measure {
    /// The label.
    pub label: String,
    /// The time.
    pub took: Duration,
}

/// The durations that a step drew from one range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draw {
    /// The step's number.
    pub step: String,
    /// The range that it was drawn from.
    pub range: churnsim_engine::DurationRange,
    /// The least that was drawn. A step in a loop draws once in each turn.
    pub least: Duration,
    /// The most that was drawn.
    pub most: Duration,
    /// What the first turns drew, up to [`Draw::TURNS`].
    pub turns: Vec<Duration>,
}

impl Draw {
    /// How many turns of a loop are told apart.
    pub const TURNS: usize = 7;
}

/// Something that happened in a traced run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A step began.
    Step {
        /// Its place, such as `2` or `4.1`.
        number: String,
        /// Its name or text, and what was picked or drawn for it.
        title: String,
    },
    /// A remark on the step in hand or on the aftermath.
    Remark(String),
    /// The aftermath waits. That causes nothing.
    Wait(String),
    /// A node logged a line.
    Log {
        /// The node's handle.
        node: String,
        /// How serious it is.
        level: Level,
        /// The line.
        text: String,
    },
    /// An invariant broke, for the first time or again.
    Broke(Violation),
    /// Writes have ceased to succeed, or succeed again.
    Impact(String),
    /// The run got stuck.
    Stuck(Stuck),
    /// This invariant holds again.
    Healed(String),
}

/// An entry of a trace, and its time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Moment {
    /// When.
    pub at: Duration,
    /// What.
    pub entry: Entry,
}

/// The result of one seed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The seed.
    pub seed: u64,
    /// A fingerprint of all events.
    pub digest: Digest,
    /// How many events were handled, those of the boot included.
    pub events: u64,
    /// How much time passed.
    pub simulated: Duration,
    /// The invariants that broke, in the order in which they did.
    pub violations: Vec<Violation>,
    /// The invariants that are on, and of which the run shows nothing.
    pub unchecked: Vec<String>,
    /// What it cost the system's users, if the system measures that and time 0 came.
    pub impact: Option<crate::Impact>,
    /// The measures, in the order taken.
    pub measures: Vec<Measure>,
    /// Where it got stuck.
    pub stuck: Option<Stuck>,
    /// Why it could not be finished.
    pub error: Option<RunError>,
    /// What happened, if [`Options::trace`](crate::Options::trace) was set.
    pub trace: Vec<Moment>,
    /// What caused what, if [`Options::trace`](crate::Options::trace) was set.
    pub history: crate::History,
    /// The nodes over time, if [`Options::film`](crate::Options::film) was set.
    pub film: crate::Film,
    /// The nodes at one time, if [`Options::state_at`](crate::Options::state_at) was set.
    pub state: Option<crate::State>,
    /// The branches reached, if [`Options::coverage`](crate::Options::coverage) was set.
    pub coverage: churnsim_engine::Coverage,
    /// The durations drawn from ranges.
    pub draws: Vec<Draw>,
    /// With [`Options::waypoints`](crate::Options::waypoints): in the order of time.
    pub waypoints: Vec<crate::Waypoint>,
}

impl Run {
    /// How the run ended.
    pub fn outcome(&self) -> Outcome {
        if self.error.is_some() {
            Outcome::Error
        } else if self.stuck.is_some() {
            Outcome::Stuck
        } else if self.violations.is_empty() {
            Outcome::Pass
        } else {
            Outcome::Violated
        }
    }

    /// The record of an invariant, if it broke.
    pub fn violation(&self, invariant: &str) -> Option<&Violation> {
        self.violations.iter().find(|violation| violation.invariant == invariant)
    }
}

impl Stuck {
    /// The `step` of a run that did not come to time 0.
    pub const BOOT: &str = "the boot";
}
