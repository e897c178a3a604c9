//! The clocks of one invariant.

use churnsim_engine::{Duration, Time};

use crate::Subject;

/// What the aftermath does to a sound system is over within this time.
const AFTERMATH_GRACE: Duration = Duration::secs(10);

/// How long a condition may be false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Allowance {
    Nothing,
    Window(Duration),
    Unlimited,
}

/// Who is to blame if a condition turns false now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    Procedure,
    Aftermath,
}

/// How long a condition has been false for one subject.
struct Clock {
    subject: Subject,
    since: Time,
    blame: Blame,
    state: ClockState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClockState {
    /// It runs out as soon as it is wound.
    Due,
    Running {
        deadline: Time,
    },
    Stopped {
        remaining: Duration,
    },
    Excused,
    Expired,
}

/// A clock that has just run out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Expiry {
    pub at: Time,
    pub since: Time,
    pub subject: Subject,
}

pub(super) struct Gauge {
    allowance: Allowance,
    /// For a condition that turns false while the aftermath acts: the invariant's default, if that is more.
    aftermath_allowance: Allowance,
    /// Sorted by subject.
    clocks: Vec<Clock>,
}

impl Gauge {
    pub fn new(allowance: Allowance, default: Allowance) -> Self {
        Self { allowance, aftermath_allowance: allowance.max(default), clocks: Vec::new() }
    }

    pub fn allowance(&self) -> Allowance {
        self.allowance
    }

    pub fn is_idle(&self) -> bool {
        self.clocks.is_empty()
    }

    pub fn has_expired_clock(&self) -> bool {
        self.clocks.iter().any(|clock| clock.state == ClockState::Expired)
    }

    pub fn has_stopped_clock(&self) -> bool {
        self.clocks.iter().any(|clock| matches!(clock.state, ClockState::Stopped { .. }))
    }

    /// For each running clock, the first instant at which it has run out: the window itself is still allowed.
    pub fn expiries(&self) -> impl Iterator<Item = Time> {
        self.clocks.iter().filter_map(|clock| match clock.state {
            ClockState::Running { deadline } => Some(deadline + Duration::micros(1)),
            _ => None,
        })
    }

    /// The aftermath has uncovered damage. What has been false for longer than the aftermath explains is part of it.
    pub fn withdraw_excuses(&mut self, now: Time) {
        let allowed = self.allowance.max(Allowance::Window(AFTERMATH_GRACE));
        for clock in self.clocks.iter_mut().filter(|clock| clock.blame == Blame::Aftermath) {
            if clock.state != ClockState::Expired && Allowance::Window(now - clock.since) > allowed {
                clock.state = ClockState::Due;
            }
        }
    }

    /// Keeps a clock for just these subjects. Returns the first that ran out now.
    pub fn wind(
        &mut self,
        subjects: &mut Vec<Subject>,
        now: Time,
        blame: Blame,
        mut is_cut_off: impl FnMut(Subject) -> bool,
    ) -> Option<Expiry> {
        subjects.sort_unstable();
        subjects.dedup();
        if !self.clocks.iter().map(|clock| clock.subject).eq(subjects.iter().copied()) {
            self.replace_clocks(subjects, now, blame);
        }
        let mut first: Option<Expiry> = None;
        for clock in &mut self.clocks {
            let deadline = match clock.state {
                ClockState::Expired | ClockState::Excused => continue,
                ClockState::Due => now,
                ClockState::Running { deadline } => deadline,
                ClockState::Stopped { remaining } => now + remaining,
            };
            clock.state = if deadline < now || clock.state == ClockState::Due {
                let expiry = Expiry { at: deadline, since: clock.since, subject: clock.subject };
                first = Some(first.map_or(expiry, |first| expiry.min(first)));
                ClockState::Expired
            } else if is_cut_off(clock.subject) {
                ClockState::Stopped { remaining: deadline - now }
            } else {
                ClockState::Running { deadline }
            };
        }
        first
    }

    fn replace_clocks(&mut self, subjects: &[Subject], now: Time, blame: Blame) {
        let state = match if blame == Blame::Aftermath { self.aftermath_allowance } else { self.allowance } {
            Allowance::Nothing => ClockState::Due,
            Allowance::Window(remaining) => ClockState::Stopped { remaining },
            Allowance::Unlimited => ClockState::Excused,
        };
        let mut old = std::mem::take(&mut self.clocks).into_iter().peekable();
        self.clocks.extend(subjects.iter().map(|&subject| {
            while old.next_if(|clock| clock.subject < subject).is_some() {}
            old.next_if(|clock| clock.subject == subject).unwrap_or(Clock { subject, since: now, blame, state })
        }));
    }
}
