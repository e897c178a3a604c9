//! What makes two violations the same.

use churnsim_scenario::{Run, Violation};

/// An invariant, and the kind of its breach, whatever caused that.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symptom {
    pub invariant: String,
    kind: String,
}

impl Symptom {
    pub fn of(violation: &Violation) -> Self {
        let kind = violation.kind.split('/').next().unwrap_or_default();
        Self { invariant: violation.invariant.clone(), kind: kind.to_owned() }
    }

    pub fn find_in<'a>(&self, run: &'a Run) -> Option<&'a Violation> {
        run.violation(&self.invariant).filter(|violation| Self::of(violation) == *self)
    }
}
