//! clickhouse-operator: when it starts a pass, and what it remembers between passes.

mod clean_up;
mod host;
mod io;
mod migrate;
mod pass;
pub mod release;
mod stateful_set;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::{Digest, Duration, Fact, HostId, Key, Time, fact, log};
use churnsim_scenario::Change;

use self::io::Worker;
use self::pass::Pass;
use self::release::Behaviour;
use crate::branch::Branch;
use crate::facts;
use crate::input::{OperatorConfig, Spec};
use crate::server::{Code, Outcome, Server};
use crate::site::{Event, HTTP, Look, Site};

const WORKER_START: Duration = Duration::secs(10);
const WATCH_DELAY: Duration = Duration::millis(50);

pub struct Policy {
    pub config: OperatorConfig,
    pub behaviour: Behaviour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    InProgress,
    Completed,
    Aborted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Publish,
    Exclude,
    Restart,
    StatefulSet,
    Migrate,
    Include,
    Finalize,
    CleanUp,
}

/// The custom resource. It outlives the operator's process.
pub struct Installation {
    pub spec: Arc<Spec>,
    /// The spec of the last completed pass.
    pub ancestor: Option<Arc<Spec>>,
    /// With the spec that it speaks of.
    status: Option<(Digest, Status)>,
    with_tables: BTreeSet<HostId>,
    caught_up: BTreeSet<HostId>,
    pub is_deleted: bool,
}

pub struct Operator {
    pub host: HostId,
    policy: Arc<Policy>,
    pub installation: Option<Installation>,
    /// Where the pass is, for each host that it works on. `None` is the pass as a whole.
    pub phases: BTreeMap<Option<HostId>, Phase>,
    worker: Option<Worker>,
    /// When a queued event is taken.
    queued: Option<Time>,
}

impl Installation {
    /// The status, if the operator has seen the present spec.
    pub fn status(&self) -> Option<Status> {
        self.status.filter(|(spec, _)| *spec == self.spec.digest && !self.is_deleted).map(|(_, status)| status)
    }
}

impl Operator {
    pub fn new(host: HostId, policy: Arc<Policy>) -> Self {
        Self { host, policy, installation: None, phases: BTreeMap::new(), worker: None, queued: None }
    }

    pub fn is_busy(&self) -> bool {
        self.worker.is_some() || self.queued.is_some()
    }
}

impl Site<'_> {
    /// `kubectl apply`.
    pub fn apply(&mut self, spec: Arc<Spec>) {
        spec.hosts().for_each(|host| _ = self.model.kube.host(self.sim, &host.handle));
        match &mut self.model.operator.installation {
            Some(installation) if installation.spec.digest == spec.digest => return,
            Some(installation) => installation.spec = spec,
            absent => {
                let (with_tables, caught_up) = Default::default();
                *absent = Some(Installation {
                    spec,
                    ancestor: None,
                    status: None,
                    with_tables,
                    caught_up,
                    is_deleted: false,
                });
            }
        }
        self.enqueue();
    }

    pub fn delete_installation(&mut self) {
        self.model.operator.installation.iter_mut().for_each(|installation| installation.is_deleted = true);
        self.enqueue();
    }

    pub fn start_operator(&mut self) {
        log!(self.sim.log_of(self.model.operator.host), Info, "Starting clickhouse-operator");
        self.enqueue();
    }

    /// Drops the running pass, and all that only it knew.
    pub fn cancel_pass(&mut self) {
        let operator = &mut self.model.operator;
        if operator.worker.take().is_some() {
            self.sim.reach(Branch::CancelsPass);
        }
        operator.queued = None;
        operator.phases.clear();
    }

    /// An event cancels the running pass.
    fn enqueue(&mut self) {
        self.cancel_pass();
        let now = self.sim.now();
        let operator = &mut self.model.operator;
        let due = (now + WATCH_DELAY).max(self.sim.hosts()[operator.host].started_at + WORKER_START);
        operator.queued = Some(due);
        self.sim.set_timer(operator.host, due - now, Event::Operator);
        self.mark(Change::Major);
    }

    pub fn run_operator(&mut self) {
        let now = self.now();
        let host = self.model.operator.host;
        if self.model.operator.queued.take_if(|due| *due <= now).is_some() {
            self.model.operator.worker = self.take_event();
            self.mark(Change::Major);
        }
        if let Some(worker) = self.model.operator.worker.take() {
            self.model.operator.worker = worker.run(self, host);
            if self.model.operator.worker.is_none() {
                self.model.operator.phases.clear();
                self.mark(Change::Major);
            }
        }
    }

    fn take_event(&mut self) -> Option<Worker> {
        let host = self.model.operator.host;
        let policy = Arc::clone(&self.model.operator.policy);
        self.model.operator.installation.as_ref()?;
        self.write_users(self.sim.hosts()[host].identity.ip);
        let installation = self.model.operator.installation.as_mut()?;
        let spec = Arc::clone(&installation.spec);
        let ancestor = installation.ancestor.clone();
        let is_deleted = installation.is_deleted;
        if !is_deleted
            && (spec.is_suspended || ancestor.as_ref().is_some_and(|ancestor| ancestor.digest == spec.digest))
        {
            installation.status.iter_mut().for_each(|(seen, _)| *seen = spec.digest);
            self.sim.reach(Branch::FindsNoWork);
            log!(self.sim.log_of(host), Info, "No reconcile work: the installation is suspended or has not changed");
            return None;
        }
        fact!(
            self.sim.log_of(host),
            Fact::notable("begins a pass").writes([Key::shared(facts::PASS)]).reads([Key::last_step()])
        );
        let pass = Pass::plan(self.look(), spec, ancestor, policy);
        Some(Worker::new(|io| async move {
            let pass = pass(io);
            if is_deleted { pass.delete_installation().await } else { pass.run().await }
        }))
    }

    fn installation(&mut self) -> &mut Installation {
        self.model.operator.installation.as_mut().expect("it outlasts its passes")
    }

    fn set_status(&mut self, status: Status) {
        let installation = self.installation();
        installation.status = Some((installation.spec.digest, status));
        log!(self.sim.log_of(self.model.operator.host), Info, "Reconcile status: {status:?}");
        if status != Status::InProgress {
            fact!(self.sim.log_of(self.model.operator.host), Fact::notable(format!("reports {status:?}")));
        }
        self.mark(Change::Major);
    }
}

impl<'a> Look<'a> {
    /// The operator's SQL connection. Its user is admitted only from the address in the users ConfigMap.
    fn operator_connection(self, host: HostId) -> Outcome<&'a Server> {
        let operator = self.model.operator.host;
        let server = self.connect(host)?;
        if !self.has_route(operator, host, HTTP) || self.sim.now() < self.slot(host).resolves_from {
            Err(Code::NetworkError.with(format!("Timeout connecting to {}", self.handle(host))))
        } else if server.config.operator_ip != Some(self.sim.hosts()[operator].identity.ip) {
            Err(Code::AuthenticationFailed.with("clickhouse_operator: Authentication failed"))
        } else {
            Ok(server)
        }
    }
}
