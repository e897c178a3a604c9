//! One run of a plan: steps, invariants and the aftermath.

mod aftermath;
mod conditions;
mod cue;
mod picks;
mod stage;
mod steps;
mod verdict;
mod watch;

pub use cue::{Cue, try_all};
pub use picks::Picks;
pub use stage::Options;
pub use verdict::{Entry, Measure, Moment, Outcome, Run, RunError, Stuck, Violation};
pub use watch::{Findings, Subject};
