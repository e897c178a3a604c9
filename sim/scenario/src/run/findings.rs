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

/// One way in which an invariant is false. It displays as the reason, in plain words.
pub trait Breach: std::fmt::Display {
    /// Its kind, such as `not_listed`. Failures of one kind count as the same. A `/` and the kind of its cause may follow.
    fn kind(&self) -> String;

    /// The state that it rests on. `--why` begins with whatever last wrote it.
    fn cause_keys(&self) -> Vec<Key> {
        Vec::new()
    }
}

/// A kind, and a reason.
#[derive(derive_more::Display)]
#[display("{_1}")]
pub(crate) struct Plain<'a, R>(pub &'a str, pub R);

impl<R: std::fmt::Display> Breach for Plain<'_, R> {
    fn kind(&self) -> String {
        self.0.to_owned()
    }
}

/// The kind of a failure that has none: the place in the source that reports it.
#[track_caller]
pub(crate) fn caller_kind() -> String {
    let place = std::panic::Location::caller();
    format!("{}:{}", place.file().rsplit(['/', '\\']).next().unwrap_or_default(), place.line())
}

/// Collects the subjects for which a condition is false.
#[derive(Debug)]
pub struct Findings {
    pub(super) subjects: Vec<Subject>,
    pub(super) recheck: Time,
    pub(super) undecided_until: Option<Time>,
    /// The subject whose reason is wanted. Reasons are formatted only once a violation is recorded.
    pub(super) wanted: Option<Subject>,
    pub(super) reason: Option<String>,
    pub(super) kind: String,
    pub(super) cause_keys: Vec<Key>,
    pub(super) is_vacuous: bool,
    pub(super) is_blind: bool,
    pub(super) since: Time,
}

impl Default for Findings {
    fn default() -> Self {
        Self {
            subjects: Vec::new(),
            recheck: Time::NEVER,
            undecided_until: None,
            wanted: None,
            reason: None,
            kind: String::new(),
            cause_keys: Vec::new(),
            is_vacuous: false,
            is_blind: false,
            since: Time::NEVER,
        }
    }
}

impl Findings {
    /// Notes that the condition is false for a subject, and how. The breach is built only if it is to be recorded.
    pub fn report<B: Breach>(&mut self, subject: impl Into<Subject>, breach: impl FnOnce() -> B) {
        if self.is_reason_wanted(subject.into()) {
            let breach = breach();
            self.reason = Some(breach.to_string());
            self.kind = breach.kind();
            self.cause_keys.extend(breach.cause_keys());
        }
    }

    /// Like [`Findings::report`], with just a reason in plain words. All failures from one call are of one kind.
    #[track_caller]
    pub fn fail(&mut self, subject: impl Into<Subject>, reason: impl FnOnce() -> String) {
        if self.is_reason_wanted(subject.into()) {
            self.reason = Some(reason());
            self.kind = caller_kind();
        }
    }

    fn is_reason_wanted(&mut self, subject: Subject) -> bool {
        self.subjects.push(subject);
        self.wanted == Some(subject) && self.reason.is_none()
    }

    /// Names the state that the last [`Findings::fail`] rests on. `--why` begins with whatever last wrote it.
    pub fn because<K: IntoIterator<Item = Key>>(&mut self, keys: impl FnOnce() -> K) {
        if self.wanted.is_some() && self.subjects.last() == self.wanted.as_ref() {
            self.cause_keys.extend(keys());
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

    /// Says that the driver does not show what it would take to know that the invariant holds.
    pub fn cannot_see(&mut self) {
        self.is_blind = true;
    }

    /// Whether a check has said [`Findings::cannot_see`].
    pub fn is_blind(&self) -> bool {
        self.is_blind
    }

    /// Says that the invariant will be false at that time unless something changes. The run does not end before then.
    pub fn undecided_until(&mut self, time: Time) {
        self.recheck_at(time);
        self.undecided_until = self.undecided_until.max(Some(time));
    }

    /// Asks to be checked again at that time, even if nothing has changed by then.
    pub fn recheck_at(&mut self, time: Time) {
        self.recheck = self.recheck.min(time);
    }
}
