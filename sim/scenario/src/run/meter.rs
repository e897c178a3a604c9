//! Measures a run's impact, and holds it to the budget. It only reads the system.

use churnsim_engine::{Duration, Key, Share, Time};

use super::findings::Plain;
use super::stage::Stage;
use crate::plan::BUDGET;
use crate::{Driver, Entry, Figure, Findings, Impact, Service, System};

const MILLION: u128 = 1_000_000;

pub(super) struct Meter {
    last_look: Time,
    /// As of the last look.
    service: Service,
    /// When the present outage began.
    down_since: Option<Time>,
    outage: Duration,
    longest_outage: Duration,
    /// In millionths of a microsecond.
    client_outage: u128,
    least_tolerance: Option<u64>,
    is_over_budget: bool,
    findings: Findings,
}

impl Meter {
    pub fn new(now: Time) -> Self {
        Self {
            last_look: now,
            service: Service::default(),
            down_since: None,
            outage: Duration::ZERO,
            longest_outage: Duration::ZERO,
            client_outage: 0,
            least_tolerance: None,
            is_over_budget: false,
            findings: Findings::default(),
        }
    }

    /// Whether a figure is still growing that must not be cut short.
    pub fn is_running(&self) -> bool {
        self.service.failing != Share::NONE
    }

    /// Looks at the system. Returns when to look again even if nothing changes, or `None` if it cannot be measured.
    pub fn update<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>) -> Option<Time> {
        let now = stage.now();
        self.accrue(now);
        // The time that has just passed is judged first, as the system may have recovered in this very instant.
        self.hold_to_budget(stage);
        self.findings.subjects.clear();
        self.findings.recheck = Time::NEVER;
        self.service = stage.driver.borrow().service(&mut self.findings)?;
        self.least_tolerance = self.service.tolerance.into_iter().chain(self.least_tolerance).min();
        match (self.down_since, self.findings.subjects.is_empty()) {
            (None, false) => {
                self.down_since = Some(now);
                if stage.is_traced {
                    let (reason, cause_keys) = self.cause(stage);
                    stage.trace_outage(format!("no write can succeed: {reason}"), cause_keys);
                }
            }
            (Some(since), true) => {
                self.down_since = None;
                stage.trace(|| Entry::Impact(format!("writes succeed again, after {}", now - since)));
            }
            _ => {}
        }
        if self.down_since.is_some() {
            self.service.failing = Share::ALL;
        }
        self.hold_to_budget(stage);
        Some(self.findings.recheck.min(self.budget_runs_out(stage)))
    }

    /// Ends the measuring. An outage that has not ended by now exceeds any budget.
    pub fn finish<S: System, D: Driver<S>>(mut self, stage: &Stage<S, D>) -> Impact {
        self.accrue(stage.now());
        let budget = stage.plan.budget;
        let is_outage_bounded = budget.outage.or(budget.longest_outage).is_some();
        let is_endless = self.down_since.is_some() && is_outage_bounded
            || self.service.failing != Share::NONE && budget.client_outage.is_some();
        if is_endless && !self.is_over_budget {
            self.exceed(
                stage,
                Figure::Outage,
                "writes still fail when the procedure is over, which no budget allows".to_owned(),
            );
        }
        let whole_millis = |time: Duration| Duration::millis(time.as_micros().div_ceil(1000));
        Impact {
            outage: whole_millis(self.outage),
            longest_outage: whole_millis(self.longest_outage),
            client_outage: whole_millis(self.client_outage()),
            elections: self.service.elections,
            least_tolerance: self.least_tolerance.unwrap_or(0),
            has_recovered: !self.is_running(),
        }
    }

    fn accrue(&mut self, now: Time) {
        let passed = now - std::mem::replace(&mut self.last_look, now);
        self.client_outage += u128::from(passed.as_micros()) * u128::from(self.service.failing.parts_per_million());
        if let Some(since) = self.down_since {
            self.outage += passed;
            self.longest_outage = self.longest_outage.max(now - since);
        }
    }

    fn client_outage(&self) -> Duration {
        Duration::micros(self.client_outage.div_ceil(MILLION) as u64)
    }

    fn hold_to_budget<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>) {
        let budget = stage.plan.budget;
        if self.is_over_budget || budget.is_empty() {
            return;
        }
        let times = [
            (Figure::LongestOutage, budget.longest_outage, self.longest_outage),
            (Figure::Outage, budget.outage, self.outage),
            (Figure::ClientOutage, budget.client_outage, self.client_outage()),
        ];
        let too_long = times.into_iter().find_map(|(figure, bound, spent)| {
            bound
                .filter(|&bound| spent > bound)
                .map(|bound| (figure, format!("{} passes its budget of {bound}", figure.name())))
        });
        let too_many = budget.elections.filter(|&most| self.service.elections > most);
        let too_many = too_many.map(|most| {
            (Figure::Elections, format!("election {} passes the budget of {most}", self.service.elections))
        });
        let too_few = self.least_tolerance.zip(budget.least_tolerance).filter(|(left, least)| left < least);
        let too_few = too_few.map(|(left, least)| {
            (Figure::LeastTolerance, format!("{left} more can be lost, and the budget asks for {least}"))
        });
        if let Some((figure, excess)) = too_long.or(too_many).or(too_few) {
            self.exceed(stage, figure, excess);
        }
    }

    fn exceed<S: System, D: Driver<S>>(&mut self, stage: &Stage<S, D>, figure: Figure, excess: String) {
        self.is_over_budget = true;
        let (reason, cause_keys) = self.cause(stage);
        let detail = if reason.is_empty() { excess } else { format!("{excess}: {reason}") };
        stage.violate_because(BUDGET, None, &Plain(figure.name(), detail), cause_keys);
    }

    /// Why no write can succeed now, if none can, and the state that this rests on.
    fn cause<S: System, D: Driver<S>>(&self, stage: &Stage<S, D>) -> (String, Vec<Key>) {
        let mut findings = Findings { wanted: self.findings.subjects.first().copied(), ..Findings::default() };
        stage.driver.borrow().service(&mut findings);
        if findings.cause_keys.is_empty() {
            findings.cause_keys = Stage::<S, D>::default_cause_keys(None);
        }
        (findings.reason.unwrap_or_default(), findings.cause_keys)
    }

    /// The first instant at which a time would be over its budget, if nothing changed.
    fn budget_runs_out<S: System, D: Driver<S>>(&self, stage: &Stage<S, D>) -> Time {
        let budget = stage.plan.budget;
        if self.is_over_budget {
            return Time::NEVER;
        }
        let at_a_stretch = self.down_since.zip(budget.longest_outage).map(|(since, bound)| since + bound);
        let in_all = self.down_since.and(budget.outage).map(|bound| self.last_look + bound.saturating_sub(self.outage));
        let on_average = budget.client_outage.and_then(|bound| {
            let left = (u128::from(bound.as_micros()) * MILLION).saturating_sub(self.client_outage);
            let micros = left.checked_div(self.service.failing.parts_per_million().into())?;
            Some(self.last_look + Duration::micros(micros.min(crate::limits::RUN_TIME.as_micros().into()) as u64))
        });
        let last_allowed = [at_a_stretch, in_all, on_average].into_iter().flatten().min();
        last_allowed.map_or(Time::NEVER, |time| time + Duration::micros(1))
    }
}
