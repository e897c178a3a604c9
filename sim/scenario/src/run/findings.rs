//! What the check of an invariant reports.

use churnsim_engine::{HostId, Key, Time};

/// What an invariant's condition is false for. Each subject has its own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// The node on which it is false.
    pub node: Option<HostId>,
    /// The node about which it is false there.
    pub other: Option<HostId>,
}

impl Subject {
    /// The system as a whole.
    pub const SYSTEM: Self = Self { node: None, other: None };
}

impl From<HostId> for Subject {
    fn from(node: HostId) -> Self {
        Self { node: Some(node), other: None }
    }
}

impl From<(HostId, HostId)> for Subject {
    fn from((node, other): (HostId, HostId)) -> Self {
        Self { node: Some(node), other: Some(other) }
    }
}

/// Collects the subjects for which a condition is false.
#[derive(Debug)]
pub struct Findings {
    pub(super) subjects: Vec<Subject>,
    pub(super) recheck: Time,
    /// The subject whose reason is wanted. Reasons are formatted only once a violation is recorded.
    pub(super) wanted: Option<Subject>,
    pub(super) reason: Option<String>,
    pub(super) grounds: Vec<Key>,
    pub(super) is_vacuous: bool,
    pub(super) since: Time,
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            subjects: Vec::new(),
            recheck: Time::NEVER,
            wanted: None,
            reason: None,
            grounds: Vec::new(),
            is_vacuous: false,
            since: Time::NEVER,
        }
    }
}

impl Findings {
    /// Notes that the condition is false for a subject, and why, in plain words.
    pub fn fail(&mut self, subject: impl Into<Subject>, reason: impl FnOnce() -> String) {
        let subject = subject.into();
        self.subjects.push(subject);
        if self.wanted == Some(subject) && self.reason.is_none() {
            self.reason = Some(reason());
        }
    }

    /// Names the state that the last [`Findings::fail`] rests on. `--why` begins with whatever last wrote it.
    pub fn because<K: IntoIterator<Item = Key>>(&mut self, keys: impl FnOnce() -> K) {
        if self.wanted.is_some() && self.subjects.last() == self.wanted.as_ref() {
            self.grounds.extend(keys());
        }
    }

    /// Says that the last [`Findings::fail`] has been true since that time, though it is reported only now.
    pub fn backdate(&mut self, since: Time) {
        if self.subjects.last() == self.wanted.as_ref() {
            self.since = since;
        }
    }

    /// Says that there is nothing to check yet, such as no write that could be lost. An invariant that says so
    /// throughout a run has not held in it.
    pub fn nothing_to_check(&mut self) {
        self.is_vacuous = true;
    }

    /// Asks to be checked again at that time, even if nothing has changed by then.
    pub fn recheck_at(&mut self, time: Time) {
        self.recheck = self.recheck.min(time);
    }
}
