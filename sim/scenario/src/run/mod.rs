//! One run of a plan: steps, invariants and the aftermath.

mod aftermath;
mod causes;
mod conditions;
mod cue;
mod film;
mod findings;
mod gauge;
mod meter;
mod picks;
mod stage;
mod states;
mod steps;
mod trace;
mod verdict;
mod watch;
mod waypoints;
mod zones;

pub use self::causes::{Happening, History, Sort};
pub use self::film::{FieldValue, Film, Lane};
pub use self::states::State;
pub use cue::{Cue, try_all};
pub use findings::{Breach, Findings, Subject};
pub use picks::Picks;
pub use stage::Options;
pub use verdict::{Draw, Entry, Measure, Moment, Outcome, Run, RunError, Stuck, Violation};
pub use waypoints::{HostRecord, Waypoint};
