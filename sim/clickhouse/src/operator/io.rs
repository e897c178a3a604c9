//! All that the operator can reach: the Kubernetes API and the servers. It lets a pass be written as the sequence of
//! blocking calls that it is.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use churnsim_engine::{Duration, DurationRange, Fact, HostId, Ip, Level, Rng, Time, fact};
use churnsim_kubernetes::cluster::{Cluster, PodId, PodStatus, Runtime, WorkloadStatus};
use churnsim_scenario::Change;

use super::installation::Installation;
use crate::branch::Branch;
use crate::config::Pods;
use crate::exception::Outcome;
use crate::program::Sim;
use crate::server::Instance;

/// client-go's default limit for each API group: 5 requests a second, after a burst of 10.
const REQUEST_INTERVAL: Duration = Duration::millis(200);
const BURST: u64 = 10;
/// A worker takes its turn for so many requests at once. The real ones take turns for each.
const REQUESTS_PER_TURN: usize = 4;
/// The API server's time for one request.
const LATENCY: DurationRange = DurationRange::new(Duration::millis(2), Duration::millis(10));

/// What surrounds the operator's process.
pub trait Outside {
    fn cluster(&mut self, call: &mut dyn FnMut(Api));
    fn installation(&mut self) -> &mut Option<Installation>;
    fn connect(&mut self, host: HostId) -> Outcome<Instance<'_>>;
    /// For names, the log and timers.
    fn sim(&mut self) -> &mut Sim;
    fn mark(&mut self, change: Change);
}

/// The objects in the API server. A host's are found by its handle.
pub struct Api<'a> {
    pub cluster: &'a mut Cluster<Pods>,
    pub runtime: &'a mut dyn Runtime<Pods>,
}

/// The API groups whose limits a pass reaches.
#[derive(Clone, Copy)]
pub enum Group {
    /// Pods, ConfigMaps, Services, claims and events.
    Core,
    /// StatefulSets.
    Apps,
}

type Call = Box<dyn FnOnce(&mut dyn Outside)>;

pub struct Io {
    pub host: HostId,
    pub ip: Ip,
    pub(super) calls: RefCell<Vec<Call>>,
    pub(super) now: Cell<Time>,
    /// The earliest time that a script sleeps until.
    pub(super) wake: Cell<Time>,
    /// Whether anybody reads the log or the facts.
    pub(super) is_watched: Cell<bool>,
    /// By group: when the limiter will have earned back all that has been taken. There is none before time 0.
    pub(super) limiter: Cell<Option<[Time; 2]>>,
    pub rng: RefCell<Rng>,
}

impl Api<'_> {
    pub fn place(&self, handle: &str) -> Option<PodId> {
        self.cluster.find(handle).map(|workload| PodId { workload, index: 0 })
    }

    pub fn pod(&self, handle: &str) -> Option<PodStatus> {
        self.cluster.pod_status(self.place(handle)?)
    }

    pub fn set(&self, handle: &str) -> Option<WorkloadStatus> {
        self.cluster.status(self.cluster.find(handle)?)
    }
}

impl Io {
    pub fn new(host: HostId, ip: Ip, rng: Rng) -> Self {
        Self {
            host,
            ip,
            calls: RefCell::default(),
            now: Cell::default(),
            wake: Cell::default(),
            is_watched: Cell::default(),
            limiter: Cell::default(),
            rng: RefCell::new(rng),
        }
    }

    pub fn now(&self) -> Time {
        self.now.get()
    }

    /// Has something done that gives no answer.
    pub fn tell(&self, call: impl FnOnce(&mut dyn Outside) + 'static) {
        self.calls.borrow_mut().push(Box::new(call));
    }

    /// Takes no time.
    pub async fn call<T: 'static>(&self, call: impl FnOnce(&mut dyn Outside) -> T + 'static) -> T {
        let result = Rc::new(Cell::new(None));
        let slot = Rc::clone(&result);
        self.tell(move |outside| slot.set(Some(call(outside))));
        poll_fn(|_| result.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Until that time, or until it is no longer wanted.
    pub async fn sleep_until(&self, end: Time, is_wanted: impl Fn() -> bool) {
        poll_fn(|_| {
            if self.now() >= end || !is_wanted() {
                return Poll::Ready(());
            }
            self.wake.set(self.wake.get().min(end));
            Poll::Pending
        })
        .await;
    }

    /// Waits as long as so many requests take, one after the other.
    pub async fn requests(&self, group: Group, count: usize) {
        let mut left = count;
        while let Some(mut limiter) = self.limiter.get().filter(|_| left > 0) {
            let turn = left.min(REQUESTS_PER_TURN);
            left -= turn;
            let earned_at = &mut limiter[group as usize];
            *earned_at = (*earned_at).max(self.now()) + REQUEST_INTERVAL * turn as u64;
            let throttled = (*earned_at - self.now()).saturating_sub(REQUEST_INTERVAL * BURST);
            self.limiter.set(Some(limiter));
            let latency = self.rng.borrow_mut().within(LATENCY);
            self.sleep_until(self.now() + (throttled + latency).max(latency * turn as u64), || true).await;
        }
    }

    /// Makes so many requests, of which the last does that.
    pub async fn request<T: 'static>(&self, group: Group, count: usize, call: impl FnOnce(Api) -> T + 'static) -> T {
        self.requests(group, count).await;
        self.call(|outside| {
            let mut call = Some(call);
            let mut result = None;
            outside.cluster(&mut |api| result = call.take().map(|call| call(api)));
            result.expect("the cluster takes each call")
        })
        .await
    }

    /// Writes a Kubernetes event, as most of a pass's announcements do.
    pub async fn event(&self) {
        self.requests(Group::Core, 1).await;
    }

    /// Runs a query on a host. `what` names it in the log.
    pub async fn sql<T: 'static>(
        &self,
        host: HostId,
        what: &'static str,
        query: impl FnOnce(&mut Instance) -> Outcome<T> + 'static,
    ) -> Outcome<T> {
        let outcome = self.call(move |outside| query(&mut outside.connect(host)?)).await;
        match &outcome {
            Ok(_) => self.log(Some(host), || format!("SQL: {what}")),
            Err(error) => self.warn(host, || format!("SQL FAILED: {what}: {error}")),
        }
        outcome
    }

    pub fn reach(&self, branch: Branch) {
        self.tell(move |outside| outside.sim().reach(branch));
    }

    pub fn log(&self, about: Option<HostId>, text: impl FnOnce() -> String) {
        self.write(Level::Info, about, text);
    }

    pub fn warn(&self, about: HostId, text: impl FnOnce() -> String) {
        self.write(Level::Warn, Some(about), text);
    }

    fn write(&self, level: Level, about: Option<HostId>, text: impl FnOnce() -> String) {
        let Some(text) = self.is_watched.get().then(text) else { return };
        let own = self.host;
        self.tell(move |outside| {
            let sim = outside.sim();
            let line = about.map(|host| format!("{}: {text}", sim.hosts().handle(host))).unwrap_or(text);
            if sim.log_of(own).is_logging() {
                sim.log_of(own).write_log(level, line);
            }
        });
    }

    /// Records a fact about a host, for `--why`.
    pub fn fact(&self, host: HostId, fact: impl FnOnce() -> Fact) {
        if let Some(fact) = self.is_watched.get().then(fact) {
            self.tell(move |outside| fact!(outside.sim().log_of(host), fact));
        }
    }
}
