//! The loop that alternates between the scripts and the system, and keeps the record of a run.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::task::{Context, Waker};

use churnsim_engine::{Digest, Duration, FaultId, HostId, Key, Rng, Time};

use super::film::Frame;
use super::watch::Watch;
use super::zones::Zones;
use crate::plan::{ASSERT, BUDGET, Begin, COMMON, Memo};
use crate::{Breach, Cue, Driver, Entry, Picks, Plan, Run, RunError, Stuck, System, Violation, Wake, limits};

/// How long the boot may take, and how long windows that keep opening may prolong a run.
pub(super) const PATIENCE: Duration = Duration::hours(1);

/// How to run a seed. Only the limit on events can change its verdict.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Simulate idle time in full, and check each claim of idleness.
    pub no_skip: bool,
    /// Keep the steps and the nodes' logs in [`Run::trace`], and their causes in [`Run::history`].
    pub trace: bool,
    /// Keep the nodes' roles and states over time in [`Run::film`].
    pub film: bool,
    /// Keep every node's state at this time, or at the end if that comes first, in [`Run::state`].
    pub state_at: Option<Duration>,
    /// Keep the branches that are reached from time 0 on, in [`Run::coverage`].
    pub coverage: bool,
    /// Keep the hosts as each step finds them, in [`Run::waypoints`].
    pub waypoints: bool,
    /// The limit on events, in place of the default.
    pub max_events: Option<u64>,
}

/// What the scripts of one run share.
pub(super) struct Stage<'a, S: System, D> {
    pub plan: &'a Plan<S>,
    pub driver: RefCell<D>,
    pub run: RefCell<Run>,
    pub is_traced: bool,
    pub is_filmed: bool,
    pub keeps_waypoints: bool,
    pub state_at: Cell<Option<Duration>>,
    /// Time 0, once it has come.
    pub origin: Cell<Option<Time>>,
    /// The earliest time that a script is waiting for.
    wake: Cell<Time>,
    pub bindings: RefCell<BTreeMap<String, Vec<HostId>>>,
    /// How often each random stream has been opened.
    streams: RefCell<BTreeMap<Digest, u64>>,
    pub executed_steps: Cell<u64>,
    pub memo: RefCell<Memo>,
    /// The faults that end by themselves, and when.
    pub timed_faults: RefCell<Vec<(Time, FaultId)>>,
    pub zones: RefCell<Zones>,
    /// Whether a follow-up check has failed since the invariants were last looked at.
    pub has_found_damage: Cell<bool>,
    /// The invariants that the run has checked.
    pub judged: RefCell<BTreeSet<&'a str>>,
    /// The numbers of the steps that could have violated `assert`, and have run.
    pub asserted: RefCell<BTreeSet<&'a str>>,
}

impl<S: System> Plan<S> {
    /// Runs the plan on a driver.
    pub fn run_on<D: Driver<S>>(&self, driver: D, seed: u64, options: &Options) -> Run {
        let stage = Stage {
            plan: self,
            driver: RefCell::new(driver),
            run: RefCell::new(Run { seed, ..Run::default() }),
            is_traced: options.trace,
            is_filmed: options.film,
            keeps_waypoints: options.waypoints,
            state_at: Cell::new(options.state_at),
            origin: Cell::new(None),
            wake: Cell::new(Time::NEVER),
            bindings: RefCell::default(),
            streams: RefCell::default(),
            executed_steps: Cell::new(0),
            memo: RefCell::default(),
            timed_faults: RefCell::default(),
            zones: RefCell::default(),
            has_found_damage: Cell::new(false),
            judged: RefCell::default(),
            asserted: RefCell::default(),
        };
        // A panic must not cost the trace that leads up to it.
        let played = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| stage.play()));
        if let Err(error) = played.unwrap_or_else(|panic| Err(RunError::from_panic(&*panic))) {
            stage.abort(error);
        }
        stage.trace_log();
        stage.keep_state();
        stage.keep_waypoint(None);
        stage.shoot(Frame::Key);
        let (digest, events) = stage.driver.borrow().progress();
        let coverage = stage.driver.borrow_mut().take_coverage();
        let unchecked = stage.unchecked();
        let mut run =
            Run { digest, events, coverage, unchecked, simulated: stage.elapsed(stage.now()), ..stage.run.take() };
        run.violations.sort_by_key(|violation| violation.at);
        run.trace.sort_by_key(|moment| moment.at);
        run
    }
}

impl RunError {
    pub(crate) fn from_panic(panic: &(dyn std::any::Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Self::Fault(format!("panic: {}", text.unwrap_or("no message")))
    }
}

impl<'a, S: System, D: Driver<S>> Stage<'a, S, D> {
    fn play(&'a self) -> Result<(), RunError> {
        if self.plan.begin == Begin::Settled {
            let cue = self.cue("boot");
            let is_found = self.plan.system.input().begins_as_found();
            let patience = if is_found { Duration::days(1) } else { PATIENCE };
            let booted = self.drive(None, cue.within(patience, self.boot(&cue)))?;
            if let Err(failure) = booted.and_then(|booted| booted) {
                let advice = match is_found {
                    true => "correct `state` or `config`",
                    false => "to watch the boot, set `begin: stopped` and start the nodes in a step",
                };
                let reason = format!("{failure}; {advice}");
                self.run.borrow_mut().stuck = Some(Stuck { at: Duration::ZERO, step: Stuck::BOOT.into(), reason });
                return Ok(());
            }
        }
        self.origin.set(Some(self.now()));
        self.driver.borrow_mut().begin(self.plan.loss, &self.plan.patterns);
        let mut watch = Watch::new(self);
        let result = self.watch_procedure(&mut watch);
        if result.is_ok() {
            watch.stop_metering(self);
        }
        let watched = self.plan.invariants.watched.iter().zip(watch.checked());
        self.judged
            .borrow_mut()
            .extend(watched.filter(|(_, was_checked)| *was_checked).map(|(it, _)| it.name.as_str()));
        result
    }

    fn watch_procedure(&'a self, watch: &mut Watch) -> Result<(), RunError> {
        self.keep_waypoint(None);
        let outcome = self.drive(Some(watch), self.run_steps(&self.plan.steps, None))?;
        self.keep_waypoint(None);
        if outcome.is_ok() {
            self.driver.borrow_mut().end();
            watch.end_steps(self.now());
            watch.update(self);
        }
        match outcome {
            Ok(()) if self.plan.has_aftermath => self.aftermath(watch)?,
            Ok(()) => {}
            Err(halt) => {
                self.trace_stuck(&halt.stuck);
                self.run.borrow_mut().stuck = Some(halt.stuck);
            }
        }
        self.close_windows(watch)
    }

    /// The invariants that are on, and of which the run shows nothing.
    fn unchecked(&self) -> Vec<String> {
        let plan = self.plan;
        let run = self.run.borrow();
        let asserted = self.asserted.borrow().len();
        let was_checked = |name: &str| match name {
            _ if run.violation(name).is_some() => true,
            // A run that ends early has not shown what its later assertions would.
            ASSERT if run.stuck.is_some() => asserted == plan.assertions,
            ASSERT => asserted > 0 || plan.assertions == 0,
            BUDGET => plan.budget.is_empty() || run.impact.is_some() && run.stuck.is_none(),
            _ => self.judged.borrow().contains(name),
        };
        let watched = plan.invariants.watched.iter().map(|watched| watched.name.as_str());
        let names = watched.chain(COMMON.iter().map(|(name, ..)| *name)).filter(|name| !plan.invariants.is_off(name));
        names.filter(|name| !was_checked(name)).map(str::to_owned).collect()
    }

    pub fn place_new_hosts(&self) {
        self.zones.borrow_mut().place_new_hosts(self.plan.zones, &*self.driver.borrow());
    }

    /// The error that a script or a condition has ended the run with.
    pub fn take_error(&self) -> Result<(), RunError> {
        self.run.borrow_mut().error.take().map_or(Ok(()), Err)
    }

    async fn boot(&self, cue: &Cue<'a, S, D>) -> crate::Done {
        D::boot(cue).await?;
        if !self.plan.system.input().begins_as_found() {
            cue.settle().await;
        }
        Ok(())
    }

    /// Polls a script and advances the system in turn, until the script is done.
    pub fn drive<T>(&self, mut watch: Option<&mut Watch>, script: impl Future<Output = T>) -> Result<T, RunError> {
        let mut script = pin!(script);
        loop {
            self.wake.set(Time::NEVER);
            self.end_timed_faults();
            let revision = self.driver.borrow().revision();
            let progress = script.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            self.place_new_hosts();
            if let Some(watch) = watch.as_deref_mut() {
                watch.update(self);
            }
            self.take_error()?;
            if let std::task::Poll::Ready(result) = progress {
                return Ok(result);
            }
            // What one branch of a `parallel` has just done may be what another, polled before it, waits for.
            if self.driver.borrow().revision() != revision {
                continue;
            }
            self.timed_faults.borrow().iter().for_each(|(end, _)| self.wake_at(*end));
            // The scripts are not polled at an invariant's deadline, or watching could change what they do.
            while self.advance(self.wake.get(), watch.as_deref_mut())? == Wake::Invariants {}
        }
    }

    pub fn advance(&self, until: Time, watch: Option<&mut Watch>) -> Result<Wake, RunError> {
        let end = self.origin.get().unwrap_or_default() + limits::RUN_TIME;
        if self.now() >= end && until > end {
            return Err(RunError::Limit(format!("the run passed the limit of {}", limits::RUN_TIME)));
        }
        let glance = watch.as_ref().map_or(Time::NEVER, |watch| watch.next_look()).min(self.shoot(Frame::Routine));
        // Just after the instant, so that all its events and steps are in.
        let state_due = self
            .origin
            .get()
            .zip(self.state_at.get())
            .map_or(Time::NEVER, |(origin, at)| origin + at + Duration::micros(1));
        let wake = self.driver.borrow_mut().advance(until.min(end), glance.min(state_due))?;
        if self.now() >= state_due {
            self.keep_state();
        }
        if let Some(watch) = watch {
            watch.update(self);
        }
        Ok(wake)
    }

    pub fn end_timed_faults(&self) -> bool {
        let now = self.now();
        let ended: Vec<_> = self.timed_faults.borrow_mut().extract_if(.., |(end, _)| *end <= now).collect();
        for (_, fault) in &ended {
            self.trace(|| Entry::Remark("a network fault ends".into()));
            self.driver.borrow_mut().end_fault(Some(*fault));
        }
        !ended.is_empty()
    }

    pub fn now(&self) -> Time {
        self.driver.borrow().now()
    }

    /// The time from time 0 to `time`.
    pub fn elapsed(&self, time: Time) -> Duration {
        time - self.origin.get().unwrap_or(Time::NEVER)
    }

    /// Whether it is that time yet. If not, the scripts will be polled then.
    pub fn has_come(&self, time: Time) -> bool {
        if self.now() < time {
            self.wake_at(time);
        }
        self.now() >= time
    }

    pub fn wake_at(&self, time: Time) {
        self.wake.set(self.wake.get().min(time));
    }

    /// A fresh random stream of that name.
    pub fn rng(&self, stream: Digest) -> Rng {
        let mut streams = self.streams.borrow_mut();
        let opened = streams.entry(stream).or_default();
        *opened += 1;
        Rng::new(self.run.borrow().seed, "step", [stream.value(), *opened])
    }

    /// A cue for a script that is not a step.
    pub fn cue(&'a self, purpose: &str) -> Cue<'a, S, D> {
        Cue { stage: self, picks: Picks::default(), rng: RefCell::new(self.rng(Digest::of(purpose))) }
    }

    pub fn abort(&self, error: RunError) {
        self.run.borrow_mut().error.get_or_insert(error);
    }

    /// Records a violation of an invariant that is judged once, at this instant.
    pub fn violate(&self, invariant: &str, node: Option<HostId>, breach: &dyn Breach) {
        self.violate_because(invariant, node, breach, Self::default_cause_keys(node));
    }

    /// The same, with the state that it rests on.
    pub fn violate_because(&self, invariant: &str, node: Option<HostId>, breach: &dyn Breach, cause_keys: Vec<Key>) {
        if !self.plan.invariants.is_off(invariant) {
            let at = self.elapsed(self.now());
            let node = node.map(|host| self.driver.borrow().hosts().handle(host).to_owned());
            self.record(
                Violation {
                    invariant: invariant.to_owned(),
                    kind: breach.kind(),
                    node,
                    at,
                    since: at,
                    healed: None,
                    detail: breach.to_string(),
                },
                cause_keys,
            );
        }
    }

    /// Keeps an invariant's first violation. A later one only undoes its healing.
    pub fn record(&self, violation: Violation, cause_keys: Vec<Key>) {
        // A condition that could not be evaluated has no truth to judge by.
        if self.run.borrow().error.is_some() {
            return;
        }
        self.trace_violation(&violation, cause_keys);
        let is_first = self.run.borrow().violation(&violation.invariant).is_none();
        self.shoot_at(violation.at, if is_first { Frame::Exact } else { Frame::Key });
        let violations = &mut self.run.borrow_mut().violations;
        match violations.iter_mut().find(|known| known.invariant == violation.invariant) {
            Some(known) => known.healed = None,
            None => violations.push(violation),
        }
    }
}
