//! Watches the invariants and the impact. It only reads the system, and its deadlines are arithmetic, not events.

use churnsim_engine::{Digest, Duration, HostId, Rng, Time};

use super::findings::Plain;
use super::gauge::{Allowance, Blame, Expiry, Gauge};
use super::meter::Meter;
use super::stage::Stage;
use crate::plan::{Check, Watched};
use crate::{Driver, Entry, Findings, Picks, Subject, System, Violation, Window, pace};

/// In a large run, the start and end of a window may be seen this fraction of it late.
const BLUR: u64 = 100;
/// Once nothing has changed for this long after the aftermath's checks, a change is no longer their doing.
const AFTERMATH_ECHO: Duration = Duration::secs(30);

/// Whether the aftermath is disturbing the system.
#[derive(Clone, Copy)]
enum Phase {
    Undisturbed,
    Probed,
    Calming { last_change: Time },
}

/// How long after the steps an invariant without a window may stay broken, if it was so at time 0.
const HEALING_TIME: Duration = Duration::mins(1);

/// One invariant, as it is watched.
struct Monitor {
    gauge: Gauge,
    is_broken: bool,
    was_checked: bool,
    /// If the system was found with it broken: until when that is not blamed on the steps.
    excused_until: Option<Time>,
    /// In a large run: the earliest time for the next look, and whether a change is waiting for it.
    rests_until: Time,
    is_overdue: bool,
    /// Draws for selectors in the user's own condition, the same at every look.
    rng: Option<Rng>,
}

pub(super) struct Watch {
    monitors: Vec<Monitor>,
    /// `None` once measuring has ended, or if the system cannot be measured.
    meter: Option<Meter>,
    phase: Phase,
    findings: Findings,
    seen_revision: Option<u64>,
    next_look: Time,
}

impl Watch {
    pub fn new<S: System, D: Driver<S>>(stage: &Stage<S, D>) -> Self {
        let mut watch = Self {
            monitors: stage.plan.invariants.watched.iter().map(|watched| Monitor::new(stage, watched)).collect(),
            meter: Some(Meter::new(stage.now())),
            phase: Phase::Undisturbed,
            findings: Findings::default(),
            seen_revision: None,
            next_look: Time::NEVER,
        };
        if stage.plan.system.input().begins_as_found() {
            for (watched, monitor) in stage.plan.invariants.watched.iter().zip(&mut watch.monitors) {
                monitor.inspect(stage, &watched.check, &mut watch.findings);
                monitor.excused_until = (!watch.findings.subjects.is_empty()).then_some(Time::NEVER);
            }
        }
        watch
    }

    /// What was broken at time 0 must heal from now on.
    pub fn end_steps(&mut self, now: Time) {
        for monitor in self.monitors.iter_mut().filter(|monitor| monitor.excused_until.is_some()) {
            monitor.excused_until = Some(if monitor.has_window() { now } else { now + HEALING_TIME });
            self.seen_revision = None;
        }
    }

    /// When a verdict can change though the system does not.
    pub fn next_look(&self) -> Time {
        self.next_look
    }

    /// When all running clocks of invariants that are not broken will have run out.
    pub fn last_deadline(&self) -> Option<Time> {
        let looks = self.undecided().filter(|monitor| monitor.is_overdue).map(|monitor| monitor.rests_until);
        self.undecided()
            .flat_map(|monitor| monitor.gauge.expiries())
            .chain(looks)
            .chain(self.findings.undecided_until)
            .max()
    }

    pub fn has_stopped_clock(&self) -> bool {
        self.undecided().any(|monitor| monitor.gauge.has_stopped_clock())
    }

    /// Whether an outage is under way whose length counts.
    pub fn is_metering(&self) -> bool {
        self.meter.as_ref().is_some_and(Meter::is_running)
    }

    fn undecided(&self) -> impl Iterator<Item = &Monitor> {
        self.monitors.iter().filter(|monitor| !monitor.is_broken)
    }

    /// Whether each watched invariant has had anything to check.
    pub fn checked(&self) -> impl Iterator<Item = bool> {
        self.monitors.iter().map(|monitor| monitor.was_checked)
    }

    /// Records the impact, unless that has been done.
    pub fn stop_metering<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>) {
        if let Some(meter) = self.meter.take() {
            let impact = meter.finish(stage);
            stage.run.borrow_mut().impact = Some(impact);
        }
    }

    /// The aftermath begins to act on the system.
    pub fn begin_probing<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>) {
        self.stop_metering(stage);
        self.phase = Phase::Probed;
    }

    pub fn end_probing(&mut self, now: Time) {
        self.phase = Phase::Calming { last_change: now };
    }

    /// Looks at every invariant, if the system has changed or a deadline has passed.
    pub fn update<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>) {
        let now = stage.now();
        let revision = stage.driver.borrow().revision();
        let has_found_damage = stage.has_found_damage.take();
        if self.seen_revision.replace(revision) == Some(revision) && now < self.next_look && !has_found_damage {
            return;
        }
        let blame = self.blame(now, stage.driver.borrow().last_change());
        self.findings.recheck = Time::NEVER;
        self.findings.undecided_until = None;
        match self.meter.as_mut().and_then(|meter| meter.update(stage)) {
            Some(recheck) => self.findings.recheck_at(recheck),
            None => self.meter = None,
        }
        let batch = pace::batch(stage.driver.borrow().hosts());
        let mut cut_off = Vec::new();
        let mut is_healed = true;
        for (watched, monitor) in stage.plan.invariants.watched.iter().zip(&mut self.monitors) {
            if has_found_damage {
                monitor.gauge.withdraw_excuses(now);
                monitor.rests_until = now;
            }
            if monitor.rests(now, batch) {
                self.findings.recheck_at(monitor.rests_until);
                is_healed &= monitor.excused_until.is_none();
                continue;
            }
            monitor.inspect(stage, &watched.check, &mut self.findings);
            is_healed &= !monitor.excuse(now, &mut self.findings);
            if self.findings.subjects.is_empty() && monitor.gauge.is_idle() {
                continue;
            }
            let excuses = matches!(watched.check, Check::BuiltIn(index) if S::INVARIANTS[index].excuses_cut_off);
            cut_off.resize(stage.driver.borrow().hosts().count(), None);
            let mut is_cut_off =
                |host: HostId| *cut_off[host.index()].get_or_insert_with(|| stage.driver.borrow().is_cut_off(host));
            let is_excused =
                |subject: Subject| excuses && subject.node.into_iter().chain(subject.other).any(&mut is_cut_off);
            let expiry = monitor.gauge.wind(&mut self.findings.subjects, now, blame, is_excused);
            monitor.gauge.expiries().for_each(|time| self.findings.recheck_at(time));
            let was_broken = std::mem::replace(&mut monitor.is_broken, monitor.gauge.has_expired_clock());
            match expiry {
                Some(expiry) if !was_broken => monitor.record_violation(stage, watched, expiry),
                // What the aftermath cures, as by moving the leadership, would not have healed by itself.
                _ if was_broken && !monitor.is_broken && blame == Blame::Procedure => record_healing(stage, watched),
                _ => {}
            }
        }
        // One with a window can hold for a moment in a cluster that is still broken, as when no node runs.
        if is_healed {
            self.monitors.iter_mut().for_each(|monitor| monitor.excused_until = None);
        }
        self.next_look = self.findings.recheck.max(now + Duration::micros(1));
    }

    fn blame(&mut self, now: Time, latest_change: Time) -> Blame {
        if let Phase::Calming { last_change } = self.phase {
            let is_calm = now - last_change > AFTERMATH_ECHO;
            self.phase = if is_calm {
                Phase::Undisturbed
            } else {
                Phase::Calming { last_change: last_change.max(latest_change) }
            };
        }
        if matches!(self.phase, Phase::Undisturbed) { Blame::Procedure } else { Blame::Aftermath }
    }
}

impl Monitor {
    fn new<S: System, D: Driver<S>>(stage: &Stage<S, D>, watched: &Watched<S>) -> Self {
        let rng = || stage.rng(Digest::of("invariant").with(Digest::of(&watched.name).value()));
        let window = watched.within.map(|range| if range.low == range.high { range.low } else { rng().within(range) });
        let default = match watched.check {
            Check::BuiltIn(index) => match S::INVARIANTS[index].window {
                Window::Always => Allowance::Nothing,
                Window::Within(window) => Allowance::Window(window),
            },
            Check::Own { .. } => Allowance::Unlimited,
        };
        Self {
            gauge: Gauge::new(window.map_or(Allowance::Nothing, Allowance::Window), default),
            is_broken: false,
            was_checked: false,
            excused_until: None,
            rests_until: Time::ZERO,
            is_overdue: false,
            rng: matches!(watched.check, Check::Own { .. }).then(rng),
        }
    }

    fn has_window(&self) -> bool {
        matches!(self.gauge.allowance(), Allowance::Window(_))
    }

    /// Drops the findings if it has been broken since time 0 and may still be. Returns whether it did.
    fn excuse(&mut self, now: Time, findings: &mut Findings) -> bool {
        let Some(until) = self.excused_until else { return false };
        let holds = findings.subjects.is_empty();
        if now >= until || holds && !self.has_window() {
            self.excused_until = None;
            return false;
        }
        if until != Time::NEVER {
            findings.undecided_until(until);
        }
        findings.subjects.clear();
        !holds
    }

    /// Whether it is too soon for another look, as it can be in a large run.
    fn rests(&mut self, now: Time, batch: Option<Duration>) -> bool {
        self.is_overdue = now < self.rests_until;
        if let (false, Some(batch), Allowance::Window(window)) = (self.is_overdue, batch, self.gauge.allowance()) {
            self.rests_until = now + batch.min(window / BLUR);
        }
        self.is_overdue
    }

    fn inspect<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>, check: &Check<S>, findings: &mut Findings) {
        findings.subjects.clear();
        findings.is_vacuous = false;
        match check {
            Check::BuiltIn(index) => stage.driver.borrow().inspect(*index, findings),
            Check::Own { condition, slots, text } => {
                let mut rng = self.rng.clone().expect("the user's invariants have a stream");
                match Picks::resolve(slots, stage, |_| Vec::new(), &mut rng) {
                    Ok(picks) if stage.holds(condition, &picks, &mut findings.recheck) => {}
                    Ok(_) => findings.report(Subject::SYSTEM, || Plain("false", format!("{text} is false"))),
                    Err(failure) => {
                        findings.report(Subject::SYSTEM, || Plain("no_node", format!("{text} is false: {failure}")))
                    }
                }
            }
        }
        self.was_checked |= !findings.is_vacuous || !findings.subjects.is_empty();
    }

    fn record_violation<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>, watched: &Watched<S>, expiry: Expiry) {
        let subject = expiry.subject;
        let mut findings = Findings { wanted: Some(subject), ..Findings::default() };
        self.inspect(stage, &watched.check, &mut findings);
        if findings.cause_keys.is_empty() {
            findings.cause_keys = Stage::<S, D>::default_cause_keys(subject.node.into_iter().chain(subject.other));
        }
        let violation = Violation {
            invariant: watched.name.clone(),
            kind: findings.kind,
            node: subject.node.map(|host| stage.driver.borrow().hosts().handle(host).to_owned()),
            at: stage.elapsed(expiry.at),
            since: stage.elapsed(findings.since.min(expiry.since)),
            healed: None,
            detail: findings.reason.unwrap_or_default(),
        };
        stage.record(violation, findings.cause_keys);
    }
}

fn record_healing<S: System, D: Driver<S>>(stage: &Stage<S, D>, watched: &Watched<S>) {
    stage.trace(|| Entry::Healed(watched.name.clone()));
    let violations = &mut stage.run.borrow_mut().violations;
    if let Some(violation) = violations.iter_mut().find(|violation| violation.invariant == watched.name) {
        violation.healed = Some(stage.elapsed(stage.now()));
    }
}
