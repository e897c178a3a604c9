//! Watches the invariants. It only reads the system, and its deadlines are arithmetic, not events.

use churnsim_engine::{Digest, Duration, HostId, Rng, Time};

use super::stage::Stage;
use crate::plan::Check;
use crate::{Driver, Entry, Findings, Picks, Subject, System, Violation, pace};

/// In a large run, the start and end of a window may be seen this fraction of it late.
const BLUR: u64 = 100;

/// How long a condition has been false for one subject.
struct Clock {
    subject: Subject,
    since: Time,
    state: ClockState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ClockState {
    Running { deadline: Time },
    Stopped { remaining: Duration },
    Expired,
}

/// One invariant's clocks, sorted by subject.
struct Gauge {
    /// `None` is `always`.
    window: Option<Duration>,
    clocks: Vec<Clock>,
    is_broken: bool,
    /// In a large run: the earliest time for the next look, and whether a change is waiting for it.
    rests_until: Time,
    is_overdue: bool,
    /// Draws for selectors in the user's own condition, the same at every look.
    rng: Option<Rng>,
}

pub(super) struct Watch {
    gauges: Vec<Gauge>,
    findings: Findings,
    seen_revision: Option<u64>,
    next_look: Time,
}

impl Watch {
    pub fn new<S: System, D: Driver<S>>(stage: &Stage<S, D>) -> Self {
        let gauges = stage.plan.invariants.watched.iter().map(|watched| {
            let rng = || stage.rng(Digest::of("invariant").with(Digest::of(&watched.name).value()));
            let window =
                watched.within.map(|range| if range.low == range.high { range.low } else { rng().within(range) });
            let rng = matches!(watched.check, Check::Own { .. }).then(rng);
            Gauge { window, clocks: Vec::new(), is_broken: false, rests_until: Time::ZERO, is_overdue: false, rng }
        });
        Self { gauges: gauges.collect(), findings: Findings::default(), seen_revision: None, next_look: Time::NEVER }
    }

    /// When a verdict can change though the system does not.
    pub fn next_look(&self) -> Time {
        self.next_look
    }

    /// When all running clocks of invariants that are not broken will have run out.
    pub fn last_deadline(&self) -> Option<Time> {
        let looks =
            self.gauges.iter().filter(|gauge| gauge.is_overdue && !gauge.is_broken).map(|gauge| gauge.rests_until);
        self.undecided().filter_map(ClockState::expiry).chain(looks).max()
    }

    pub fn has_stopped_clock(&self) -> bool {
        self.undecided().any(|state| matches!(state, ClockState::Stopped { .. }))
    }

    fn undecided(&self) -> impl Iterator<Item = ClockState> {
        self.gauges.iter().filter(|gauge| !gauge.is_broken).flat_map(|gauge| &gauge.clocks).map(|clock| clock.state)
    }

    /// Looks at every invariant, if the system has changed or a deadline has passed.
    pub fn update<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>) {
        let (now, revision) = (stage.now(), stage.driver.borrow().revision());
        if self.seen_revision.replace(revision) == Some(revision) && now < self.next_look {
            return;
        }
        self.findings.recheck = Time::NEVER;
        let (batch, mut cut_off) = (pace::batch(stage.driver.borrow().hosts()), Vec::new());
        for (watched, gauge) in stage.plan.invariants.watched.iter().zip(&mut self.gauges) {
            gauge.is_overdue = now < gauge.rests_until;
            if gauge.is_overdue {
                self.findings.recheck_at(gauge.rests_until);
                continue;
            }
            gauge.rests_until = batch.zip(gauge.window).map_or(now, |(batch, window)| now + batch.min(window / BLUR));
            gauge.inspect(stage, &watched.check, &mut self.findings);
            if self.findings.subjects.is_empty() && gauge.clocks.is_empty() {
                continue;
            }
            let excuses = matches!(watched.check, Check::BuiltIn(index) if S::INVARIANTS[index].excuses_cut_off);
            cut_off.resize(stage.driver.borrow().hosts().count(), None);
            let mut is_cut_off =
                |host: HostId| *cut_off[host.index()].get_or_insert_with(|| stage.driver.borrow().is_cut_off(host));
            let is_excused =
                |subject: Subject| excuses && subject.node.into_iter().chain(subject.other).any(&mut is_cut_off);
            let expired = gauge.wind(&mut self.findings.subjects, now, is_excused);
            gauge
                .clocks
                .iter()
                .filter_map(|clock| clock.state.expiry())
                .for_each(|time| self.findings.recheck_at(time));

            let was_broken = gauge.is_broken;
            gauge.is_broken = gauge.clocks.iter().any(|clock| clock.state == ClockState::Expired);
            if let Some((at, since, subject)) = expired.filter(|_| !was_broken) {
                let mut findings = Findings { wanted: Some(subject), ..Findings::default() };
                gauge.inspect(stage, &watched.check, &mut findings);
                let node = subject.node.map(|host| stage.driver.borrow().hosts().handle(host).to_owned());
                let (at, since, detail) =
                    (stage.elapsed(at), stage.elapsed(since), findings.reason.unwrap_or_default());
                if findings.grounds.is_empty() {
                    findings.grounds = Stage::<S, D>::default_grounds(subject.node.into_iter().chain(subject.other));
                }
                stage.record(
                    Violation { invariant: watched.name.clone(), node, at, since, healed: None, detail },
                    findings.grounds,
                );
            } else if was_broken && !gauge.is_broken {
                stage.trace(|| Entry::Healed(watched.name.clone()));
                let violations = &mut stage.run.borrow_mut().violations;
                let record = violations.iter_mut().find(|violation| violation.invariant == watched.name);
                record.into_iter().for_each(|record| record.healed = Some(stage.elapsed(now)));
            }
        }
        self.next_look = self.findings.recheck.max(now + Duration::micros(1));
    }
}

impl ClockState {
    /// The first instant at which a running clock has run out: the window itself is still allowed.
    fn expiry(self) -> Option<Time> {
        match self {
            Self::Running { deadline } => Some(deadline + Duration::micros(1)),
            _ => None,
        }
    }
}

impl Gauge {
    fn inspect<S: System, D: Driver<S>>(&self, stage: &Stage<S, D>, check: &Check<S>, findings: &mut Findings) {
        findings.subjects.clear();
        match check {
            Check::BuiltIn(index) => stage.driver.borrow().inspect(*index, findings),
            Check::Own { condition, slots, text } => {
                let mut rng = self.rng.clone().expect("the user's invariants have a stream");
                let picks = Picks::resolve(slots, &*stage.driver.borrow(), |_| Vec::new(), &mut rng);
                match picks {
                    Ok(picks) if stage.holds(condition, &picks, &mut findings.recheck) => {}
                    Ok(_) => findings.fail(Subject::SYSTEM, || format!("{text} is false")),
                    Err(failure) => findings.fail(Subject::SYSTEM, || format!("{text} is false: {failure}")),
                }
            }
        }
    }

    /// Keeps a clock for just these subjects. Returns the deadline, start and subject of the first that ran out now.
    fn wind(
        &mut self,
        subjects: &mut Vec<Subject>,
        now: Time,
        mut is_excused: impl FnMut(Subject) -> bool,
    ) -> Option<(Time, Time, Subject)> {
        subjects.sort_unstable();
        subjects.dedup();
        if !self.clocks.iter().map(|clock| clock.subject).eq(subjects.iter().copied()) {
            let state = ClockState::Stopped { remaining: self.window.unwrap_or_default() };
            let mut old = std::mem::take(&mut self.clocks).into_iter().peekable();
            self.clocks.extend(subjects.iter().map(|&subject| {
                while old.next_if(|clock| clock.subject < subject).is_some() {}
                old.next_if(|clock| clock.subject == subject).unwrap_or(Clock { subject, since: now, state })
            }));
        }
        let mut first = None;
        for clock in &mut self.clocks {
            let deadline = match clock.state {
                ClockState::Expired => continue,
                ClockState::Running { deadline } => deadline,
                ClockState::Stopped { remaining } => now + remaining,
            };
            clock.state = if deadline < now || self.window.is_none() {
                let expired = (deadline, clock.since, clock.subject);
                first = Some(first.map_or(expired, |first| expired.min(first)));
                ClockState::Expired
            } else if is_excused(clock.subject) {
                ClockState::Stopped { remaining: deadline - now }
            } else {
                ClockState::Running { deadline }
            };
        }
        first
    }
}
