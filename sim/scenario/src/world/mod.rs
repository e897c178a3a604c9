//! The simulated driver: a system on the engine, with idle time skipped.

mod supervision;

use std::sync::Arc;

use churnsim_engine::{
    Coverage, Digest, Duration, Fault, FaultId, HostId, Hosts, Ip, LogLine, PatternId, Process, Record, Rng, Share,
    Sim, Time,
};

use crate::{
    Change, Cue, Done, Driver, Failure, Findings, Group, HostAction, Layout, News, Options, Picks, Plan, Platform,
    RunError, Service, Supervisor, System, Wake, Wanted, limits, pace,
};

/// A system that has just changed is asked this soon whether it is idle, and then at doubling intervals.
const FIRST_CLAIM_WAIT: Duration = Duration::secs(1);
const CLAIM_WAIT_DOUBLINGS: u32 = 4;
/// An idle system still logs its failing retries. Steps that read the log get this much of that before a skip.
const LOGGED_BEFORE_SKIP: Duration = Duration::mins(10);

/// One simulated run of the system `S`.
pub struct World<S: System> {
    /// The scenario's block for the system.
    pub system: Arc<S>,
    /// The hosts and their processes.
    pub sim: Sim<S::Process>,
    /// What the system keeps beside them.
    pub state: S::State,
    platform: Option<Arc<dyn Platform<S>>>,
    /// It is taken out while it acts.
    supervisor: Option<Box<dyn Supervisor<S>>>,
    supervisor_due: Time,
    news: News,
    reports: Vec<(HostId, <S::Process as Process>::Report)>,
    revision: u64,
    seen_disturbances: u64,
    seen_matches: usize,
    last_change: Time,
    /// When a batch of bulk changes must be looked at.
    batch_due: Time,
    idle: Idle,
    keeps_log: bool,
    keeps_coverage: bool,
    /// Time 0, once it has come.
    origin: Option<Time>,
}

/// The search for time to skip.
struct Idle {
    may_skip: bool,
    steps_read_log: bool,
    next_claim: Time,
    refusals: u32,
    /// Without skipping: until when the system has claimed that nothing will change.
    claimed_until: Time,
    /// The end of the skip that is under way. It pauses where an invariant must be looked at, but no event runs.
    skips_to: Time,
}

impl<S: System> World<S> {
    /// The plan's hosts, stopped.
    pub fn new(plan: &Plan<S>, seed: u64, options: &Options) -> Self {
        let mut sim = Sim::new(seed);
        let allowance = limits::EVENTS + limits::EVENTS_PER_HOST * plan.handles.len() as u64;
        sim.set_max_events(options.max_events.unwrap_or(allowance));
        sim.network_mut().latency = plan.latency;
        let state = plan.system.build(&mut sim, &plan.handles);
        let idle = Idle {
            may_skip: !options.no_skip,
            steps_read_log: plan.steps_read_log,
            next_claim: Time::ZERO,
            refusals: 0,
            claimed_until: Time::ZERO,
            skips_to: Time::ZERO,
        };
        let mut world = Self {
            platform: plan.platform.clone(),
            supervisor: None,
            supervisor_due: Time::NEVER,
            news: News::None,
            system: Arc::clone(&plan.system),
            sim,
            state,
            reports: Vec::new(),
            revision: 0,
            seen_disturbances: 0,
            seen_matches: 0,
            last_change: Time::ZERO,
            batch_due: Time::NEVER,
            idle,
            keeps_log: options.trace,
            keeps_coverage: options.coverage,
            origin: None,
        };
        world.supervisor = plan.platform.as_ref().map(|platform| platform.install(&mut world, &plan.handles));
        world
    }

    /// The handle of a host.
    pub fn handle(&self, host: HostId) -> &str {
        self.sim.hosts().handle(host)
    }

    /// The hosts that `all` selects.
    pub fn existing_hosts(&self) -> Vec<HostId> {
        self.sim.hosts().ids().filter(|&host| S::MONITORING.exists(self, host)).collect()
    }

    /// Takes note of a change that a step has made to the system's state directly.
    pub fn note(&mut self, change: Change) {
        self.idle.claimed_until = Time::ZERO;
        self.record(change);
        self.absorb();
    }

    /// The processes that are running, and their hosts.
    pub fn running(&self) -> impl Iterator<Item = (HostId, &S::Process)> {
        self.sim.hosts().ids().filter_map(|host| Some((host, self.sim.running(host)?)))
    }

    /// Calls into a process as a local command would.
    ///
    /// # Errors
    /// Refused unless the process is running.
    pub fn invoke<T>(
        &mut self,
        host: HostId,
        call: impl FnOnce(&mut S::Process, &mut churnsim_engine::Context<S::Process>) -> T,
    ) -> Done<T> {
        let result = self.sim.invoke(host, call);
        self.idle.claimed_until = Time::ZERO;
        self.absorb();
        result.ok_or_else(|| Failure::Refused(format!("{} is not running", self.handle(host))))
    }

    /// Carries out an action at once, in the plainest way: SIGTERM ends a process like SIGKILL.
    pub fn act(&mut self, host: HostId, action: &HostAction) -> Done {
        action.check(self.sim.hosts(), host)?;
        match action {
            HostAction::Start => S::start(self, host),
            HostAction::Wipe => *self.sim.disk_mut(host) = Default::default(),
            HostAction::Kill | HostAction::Stop => self.sim.kill(host),
            HostAction::Pause => self.sim.pause(host),
            HostAction::Resume => self.sim.resume(host),
            HostAction::Rename(name) => self.sim.hosts_mut().rename(host, name.as_deref()),
            HostAction::RenewId => self.sim.hosts_mut().set_id(host, None),
            HostAction::Destroy => self.sim.destroy(host),
            HostAction::SwapIp(other) => self.sim.swap_ips([host, *other]),
            HostAction::ChangeIp(address) => {
                let ip = address.resolve(self.sim.hosts())?;
                let taken = |holder| Failure::Refused(format!("{} holds that address", self.handle(holder)));
                if let Some(holder) = ip.and_then(|ip| self.sim.hosts().holder(ip)).filter(|&holder| holder != host) {
                    return Err(taken(holder));
                }
                self.sim.change_ip(host, ip).expect("the address is free");
            }
        }
        self.revision += 1;
        self.absorb();
        Ok(())
    }

    /// Hands new reports to the system, and returns the weightiest change since the last call, if any matters.
    fn absorb(&mut self) -> Option<Change> {
        let mut reports = std::mem::take(&mut self.reports);
        self.sim.take_reports(&mut reports);
        let mut change = reports.drain(..).map(|(host, report)| S::MONITORING.observe(self, host, report)).max();
        self.reports = reports;
        if std::mem::replace(&mut self.seen_disturbances, self.sim.disturbances()) != self.sim.disturbances() {
            (self.idle.claimed_until, self.idle.skips_to) = (Time::ZERO, Time::ZERO);
            change = Some(Change::Major);
        }
        if std::mem::replace(&mut self.seen_matches, self.sim.log().match_count()) != self.seen_matches {
            change = change.max(Some(Change::Minor));
        }
        change.inspect(|&change| self.record(change)).filter(|&change| change > Change::Routine)
    }

    fn record(&mut self, change: Change) {
        if change > Change::Minor {
            self.last_change = self.sim.now();
            self.idle.refusals = 0;
            self.idle.next_claim = self.last_change + pace::scaled(FIRST_CLAIM_WAIT, self.sim.hosts());
        }
        if change > Change::Routine {
            self.revision += 1;
            self.news = if self.has_platform() { News::Some } else { News::None };
        }
    }

    /// Asks the system whether it is idle, and skips whole periods if so.
    fn try_skip(&mut self, until: Time) {
        let now = self.sim.now();
        let must_log = self.origin.is_some() && self.idle.steps_read_log && now - self.last_change < LOGGED_BEFORE_SKIP;
        let claim = if until - now >= S::MONITORING.period() && !must_log { S::idle_until(self) } else { None };
        let Some(end) = claim.map(|claim| claim.min(until)).filter(|&end| end > now) else {
            self.idle.next_claim = now + pace::scaled(FIRST_CLAIM_WAIT, self.sim.hosts()) * (1 << self.idle.refusals);
            self.idle.refusals = (self.idle.refusals + 1).min(CLAIM_WAIT_DOUBLINGS);
            return;
        };
        self.idle.next_claim = end;
        if self.idle.may_skip {
            self.idle.skips_to = now + (end - now).floor_to(S::MONITORING.period());
        } else {
            self.idle.claimed_until = end;
        }
    }
}

impl<S: System> Driver<S> for World<S> {
    fn now(&self) -> Time {
        self.sim.now()
    }

    fn advance(&mut self, until: Time, glance: Time) -> Result<Wake, RunError> {
        if self.absorb().is_some() {
            return Ok(Wake::Steps);
        }
        loop {
            let now = self.sim.now();
            let is_gathering = now < self.batch_due && self.batch_due != Time::NEVER;
            if (self.news == News::Some && !is_gathering || now >= self.supervisor_due) && self.supervise() {
                return Ok(Wake::Steps);
            }
            let horizon = until.min(self.batch_due).min(self.supervisor_due);
            if now >= until.min(self.batch_due) {
                self.batch_due = Time::NEVER;
                return Ok(Wake::Steps);
            }
            if now >= glance {
                return Ok(Wake::Invariants);
            }
            if now < self.idle.skips_to {
                self.sim.skip(self.idle.skips_to.min(glance).min(until).min(self.supervisor_due) - now);
                continue;
            }
            if now >= self.idle.next_claim {
                self.try_skip(horizon);
                continue;
            }
            let stop = horizon.min(glance).min(self.idle.next_claim);
            if !self.sim.run_until(stop).map_err(|limit| RunError::Limit(limit.to_string()))? {
                continue;
            }
            let claimed_until = self.idle.claimed_until;
            let Some(change) = self.absorb() else { continue };
            if change > Change::Minor && self.sim.now() < claimed_until {
                let at = self.sim.now() - self.origin.unwrap_or_default();
                return Err(RunError::Fault(format!("the state changed at {at}, during a claim of idleness")));
            }
            let Some(batch) = pace::batch(self.sim.hosts()).filter(|_| change < Change::Major) else {
                return Ok(Wake::Steps);
            };
            self.batch_due = self.batch_due.min(self.sim.now() + batch);
        }
    }

    fn revision(&self) -> u64 {
        self.revision + self.sim.disturbances()
    }

    fn last_change(&self) -> Time {
        let last = if self.seen_disturbances == self.sim.disturbances() { self.last_change } else { self.sim.now() };
        self.supervisor.as_ref().map_or(last, |supervisor| last.max(supervisor.busy_until()))
    }

    fn begin(&mut self, loss: Share, patterns: &[String]) {
        self.absorb();
        self.sim.network_mut().loss = loss;
        self.seen_disturbances = self.sim.disturbances();
        (self.origin, self.idle.claimed_until, self.idle.next_claim) =
            (Some(self.sim.now()), Time::ZERO, self.sim.now());
        self.sim.log_mut().watch(patterns);
        if self.keeps_log {
            self.sim.log_mut().record();
        }
        *self.sim.coverage_mut() = self.keeps_coverage.then(Coverage::default);
        S::MONITORING.begin(self);
    }

    fn end(&mut self) {
        S::MONITORING.end(self);
    }

    fn progress(&self) -> (Digest, u64) {
        (self.sim.digest(), self.sim.events())
    }

    fn hosts(&self) -> &Hosts {
        self.sim.hosts()
    }

    fn standing(&self, host: HostId) -> Vec<&'static str> {
        let has_none = self.layout().is_some_and(|layout| layout.machines().contains(&host) || layout.is_surplus(host));
        if has_none { Vec::new() } else { S::MONITORING.standing(self, host) }
    }

    fn exists(&self, host: HostId) -> bool {
        S::MONITORING.exists(self, host)
    }

    fn select(&self, group: Group, rng: &mut Rng) -> Vec<HostId> {
        S::select(self, group, rng)
    }

    async fn boot(cue: &Cue<'_, S>) -> Done {
        let platform = cue.world().platform.clone();
        match platform {
            Some(platform) => platform.boot(cue).await,
            None => S::boot(cue).await,
        }
    }

    async fn act(cue: &Cue<'_, S>, host: HostId, action: &HostAction) -> Done {
        S::act(cue, host, action).await
    }

    async fn perform(cue: &Cue<'_, S>, verb: &S::Verb) -> Done<Vec<HostId>> {
        S::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_, S>) {
        let platform = cue.world().platform.clone();
        platform.into_iter().for_each(|platform| platform.follow_up(cue));
        S::follow_up(cue).await;
    }

    fn world_cue<'a, 'b>(cue: &'a Cue<'b, S>) -> Option<&'a Cue<'b, S>> {
        Some(cue)
    }

    fn as_world(&self) -> Option<&Self> {
        Some(self)
    }

    fn layout(&self) -> Option<&dyn Layout> {
        Some(self.supervisor.as_ref()?.layout())
    }

    fn add_fault(&mut self, fault: Fault) -> FaultId {
        self.sim.network_mut().add(fault)
    }

    fn end_fault(&mut self, fault: Option<FaultId>) {
        match fault {
            Some(fault) => self.sim.network_mut().remove(fault),
            None => self.sim.network_mut().heal(),
        }
    }

    fn end_loss(&mut self) {
        if self.sim.network().loss != Share::NONE {
            self.sim.network_mut().loss = Share::NONE;
        }
    }

    fn set_dns(&mut self, name: &str, addresses: Vec<Ip>) {
        self.sim.dns_mut().set(name, Record::Pinned(addresses));
    }

    fn holds(&self, condition: &S::Condition, picks: &Picks) -> bool {
        S::holds(self, condition, picks)
    }

    fn inspect(&self, invariant: usize, findings: &mut Findings) {
        (S::INVARIANTS[invariant].check)(self, findings);
    }

    fn service(&self, findings: &mut Findings) -> Option<Service> {
        S::MONITORING.service().map(|service| service(self, findings))
    }

    fn faults_end(&self) -> Option<Time> {
        S::MONITORING.faults_end(self)
    }

    fn is_cut_off(&self, host: HostId) -> bool {
        self.sim.network().has_faults() && S::MONITORING.is_cut_off(self, host)
    }

    fn long_timers_end(&self) -> Option<Time> {
        S::long_timers_end(self)
    }

    fn describe(&self, host: HostId, wanted: Wanted) -> serde_json::Map<String, serde_json::Value> {
        let mut state = S::MONITORING.describe_wanted(self, host, wanted);
        let placement = self.layout().and_then(|layout| layout.describe(host));
        state.extend(placement.filter(|(field, _)| wanted.has(field)).map(|(field, value)| (field.to_owned(), value)));
        state
    }

    fn has_logged(&self, pattern: PatternId, host: HostId) -> bool {
        self.sim.log().has_matched(pattern, host)
    }

    fn take_facts(&mut self) -> Vec<churnsim_engine::Recorded> {
        self.sim.log_mut().take_facts()
    }

    fn take_coverage(&mut self) -> Coverage {
        self.sim.coverage_mut().take().unwrap_or_default()
    }

    fn role(&self, host: HostId) -> &'static str {
        S::role(self, host)
    }

    fn take_log(&mut self) -> Vec<LogLine> {
        self.sim.log_mut().take_lines()
    }
}
