//! How bad it is when an invariant breaks, so that a verdict can lead with the worst.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Run, Violation};

/// The kinds of harm, from the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Acknowledged data is gone.
    LostData,
    /// Requests fail.
    Outage,
    /// A check that the user wrote fails.
    OwnCheck,
    /// Something is wrong that has not hurt yet.
    Latent,
}

/// What it means to an operator that an invariant broke.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Harm {
    /// How bad it is.
    pub severity: Severity,
    /// A clause that `on 3 of 100 seeds` can follow, such as `the quorum is lost`. Empty if the name must do.
    pub headline: Cow<'static, str>,
    /// Its place among the harms of one variant, where 0 is the worst.
    rank: usize,
}

impl Harm {
    /// Among harms of one severity, the one that is listed first in [`Presentation::harms`](crate::Presentation::harms) is worst.
    pub const fn new(severity: Severity, headline: &'static str) -> Self {
        Self { severity, headline: Cow::Borrowed(headline), rank: 0 }
    }
}

/// The harms of a variant's invariants, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Harms(pub IndexMap<String, Harm>);

impl Harms {
    pub(crate) fn ranked(mut harms: IndexMap<String, Harm>) -> Self {
        harms.sort_by(|_, one, _, other| one.severity.cmp(&other.severity));
        harms.values_mut().enumerate().for_each(|(rank, harm)| harm.rank = rank);
        Self(harms)
    }

    /// The invariant's place, where 0 is the worst.
    pub fn rank(&self, invariant: &str) -> usize {
        self.0.get(invariant).map_or(usize::MAX, |harm| harm.rank)
    }

    /// What it means that the invariant broke, then `extent`, and then its name: `the quorum is lost on 3 seeds
    /// (quorum_kept)`.
    pub fn title(&self, invariant: &str, extent: &str) -> String {
        match self.0.get(invariant).filter(|harm| !harm.headline.is_empty()) {
            Some(harm) => format!("{}{extent} ({invariant})", harm.headline),
            None => format!("{invariant} breaks{extent}"),
        }
    }

    /// The run's worst violation.
    pub fn worst<'a>(&self, run: &'a Run) -> Option<&'a Violation> {
        run.violations.iter().min_by_key(|violation| self.rank(&violation.invariant))
    }
}
