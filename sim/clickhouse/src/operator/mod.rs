//! clickhouse-operator: its workers, and the events that start a pass.
//!
//! Follows 0.25.6 `pkg/controller/chi`, request for request, since the client's rate limit sets the pace of a pass.
//! `release` has what later releases do otherwise.

mod claims;
mod clean_up;
mod host;
mod installation;
mod io;
mod migrate;
mod objects;
mod pass;
mod reconcile;
pub mod release;
mod restart;
mod stateful_set;

use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Waker};

use churnsim_engine::{Digest, Duration, HostId, Rng, Time, log};
use churnsim_scenario::Change;

pub use self::installation::{Installation, Status};
use self::io::Io;
pub use self::io::{Api, Outside};
use self::pass::Progress;
pub use self::pass::{Phase, Policy};
use self::release::Switch;
use crate::branch::Branch;
use crate::program::{Event, Sim};

/// The workers of installations wait so long after the start. That of the endpoints does not.
const WARM_UP: Duration = Duration::secs(10);
/// A pass that only waits still shows this often that it is at work.
const SIGN_OF_LIFE: Duration = Duration::secs(20);

/// What a watch tells the operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notice {
    /// The installation has a new spec, or is being deleted.
    Changed,
    PodReady,
    /// A Service has gained or lost an address.
    Endpoints,
}

type Script = Pin<Box<dyn Future<Output = ()>>>;

/// The memory of one process.
pub struct Operator {
    policy: Arc<Policy>,
    io: Rc<Io>,
    started_at: Time,
    pass: Option<(Script, Rc<Progress>)>,
    is_pass_queued: bool,
    /// The worker that rewrites the users ConfigMap. All that is queued for it counts as one.
    refresh: Option<Script>,
    is_refresh_queued: bool,
    /// When its timer rings.
    armed: Time,
    last_sign: Time,
}

impl Operator {
    /// A process that has just started, and has listed the installation.
    pub fn new(sim: &mut Sim, host: HostId, policy: Arc<Policy>) -> Self {
        log!(sim.log_of(host), Info, "Starting clickhouse-operator {}", policy.version);
        let record = &sim.hosts()[host];
        let rng = Rng::new(sim.seed(), "operator", [Digest::default().value(), record.boots.into()]);
        Self {
            policy,
            io: Rc::new(Io::new(host, record.identity.ip, rng)),
            started_at: sim.now(),
            pass: None,
            is_pass_queued: false,
            refresh: None,
            is_refresh_queued: false,
            armed: Time::NEVER,
            last_sign: Time::ZERO,
        }
    }

    /// From now on its requests take their time. The boot before time 0 is spared that.
    pub fn throttle(&self) {
        self.io.limiter.set(Some([Time::ZERO; 2]));
    }

    pub fn is_busy(&self) -> bool {
        self.pass.is_some() || self.is_pass_queued
    }

    /// Where the pass is, for each host that it works on. `None` is the pass as a whole.
    pub fn phases(&self) -> Vec<(Option<HostId>, Phase)> {
        self.pass.iter().flat_map(|(_, progress)| progress.phases.borrow().clone()).collect()
    }

    pub fn notice(&mut self, outside: &mut dyn Outside, notice: Notice) {
        let Some(installation) = outside.installation() else { return };
        let is_aborted = installation.stored_status() == Some(Status::Aborted) && !installation.is_deleted;
        match notice {
            Notice::Endpoints => self.is_refresh_queued = true,
            // The event is dropped, even that of a deletion, and a pass that runs goes on.
            Notice::Changed if installation.spec().is_suspended && !self.policy.has(Switch::SuspendAborts) => {
                installation.seen = installation.wanted.number;
                outside.mark(Change::Major);
            }
            Notice::Changed => self.queue_pass(outside),
            Notice::PodReady if is_aborted && self.policy.resumes_aborted() => {
                self.io.reach(Branch::Resumes);
                self.io.log(None, || "Auto-recovery: a pod became Ready while the installation is Aborted".to_owned());
                self.queue_pass(outside);
            }
            Notice::PodReady => {}
        }
    }

    /// The pass that runs is cancelled, but the next begins only when it has returned.
    fn queue_pass(&mut self, outside: &mut dyn Outside) {
        if self.pass.as_ref().is_some_and(|(_, progress)| !progress.is_cancelled.replace(true)) {
            outside.sim().reach(Branch::CancelsPass);
        }
        self.is_pass_queued = true;
        outside.mark(Change::Major);
    }

    /// Runs its workers until they all sleep.
    pub fn run(&mut self, outside: &mut dyn Outside) {
        let now = outside.sim().now();
        let log = outside.sim().log_of(self.io.host);
        self.io.is_watched.set(log.is_logging() || log.is_traced());
        self.io.now.set(now);
        loop {
            self.io.wake.set(Time::NEVER);
            self.take_queued_work();
            let has_ended = self.poll_workers();
            let calls = self.io.calls.take();
            if calls.is_empty() && !has_ended {
                break;
            }
            calls.into_iter().for_each(|call| call(outside));
            if has_ended {
                outside.mark(Change::Major);
            }
        }
        if self.is_busy() && now - self.last_sign >= SIGN_OF_LIFE {
            self.last_sign = now;
            outside.mark(Change::Bulk);
        }
        let wake = self.io.wake.get();
        if wake != Time::NEVER && (wake < self.armed || self.armed <= now) {
            self.armed = wake;
            outside.sim().set_timer(self.io.host, wake - now, Event::Operator);
        }
    }

    fn take_queued_work(&mut self) {
        if self.refresh.is_none() && std::mem::take(&mut self.is_refresh_queued) {
            self.refresh = Some(Box::pin(objects::refresh_users(Rc::clone(&self.io))));
        }
        if self.pass.is_some() || !self.is_pass_queued {
            return;
        }
        if self.io.now() < self.started_at + WARM_UP {
            return self.io.wake.set(self.started_at + WARM_UP);
        }
        self.is_pass_queued = false;
        let progress = Rc::new(Progress { is_cancelled: Cell::new(false), phases: Default::default() });
        let uptime = self.io.now() - self.started_at;
        let script = reconcile::take_event(Rc::clone(&self.io), Arc::clone(&self.policy), Rc::clone(&progress), uptime);
        self.pass = Some((Box::pin(script), progress));
    }

    /// Returns whether one has ended, and so made room for queued work.
    fn poll_workers(&mut self) -> bool {
        let is_done = |script: &mut Script| script.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready();
        let has_refreshed = self.refresh.take_if(is_done).is_some() && self.is_refresh_queued;
        self.pass.take_if(|(script, _)| is_done(script)).is_some() || has_refreshed
    }
}
