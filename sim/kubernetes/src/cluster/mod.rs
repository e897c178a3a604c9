//! The control plane and the kubelets. Each controller makes a pass of its own soon after any change, and sees only the
//! API objects. Times are on the calendar, so they hold across skipped time.

mod claims;
mod config_maps;
mod daemon_set;
mod endpoints;
mod event;
mod kubectl;
mod kubelet;
mod nodes;
mod objects;
mod probes;
mod queries;
mod scheduler;
mod setup;
mod stateful_set;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Rng, Time};

pub use self::claims::Claim;
use self::config_maps::ConfigMap;
pub use self::config_maps::Lag;
pub use self::endpoints::Endpoint;
pub use self::event::{Event, NodeEvent, PodEvent, Why};
pub use self::kubectl::{Propagation, Refusal};
use self::objects::{Container, Node, Pod, Slot, Workload};
pub use self::objects::{NodeId, PodId, WorkloadId};
use self::probes::ProbeKind;
pub use self::setup::{Gate, Setup, Volumes};
pub use self::status::{PodStatus, WorkloadStatus};
use crate::api::{Application, Template};

/// From a change until a controller has heard of it and written its answer.
const REACTION: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(150));

/// The machines under the kubelets, and whoever watches.
pub trait Runtime<A: Application> {
    fn now(&self) -> Time;
    /// Whether the pod is wanted or there, from now on.
    fn set_exists(&mut self, pod: PodId, exists: bool);
    /// Gives the pod an address.
    fn attach(&mut self, pod: PodId, node: NodeId, template: &Template<A>);
    /// Takes its address away, and ends without a word what still runs there.
    fn detach(&mut self, pod: PodId);
    /// Starts the pod's own program. Its config files are those of `latest`, as ConfigMaps belong to no revision.
    fn start(&mut self, pod: PodId, own: &A::Program, latest: &A::Program) -> Result<(), String>;
    fn is_running(&self, pod: PodId) -> bool;
    /// What the preStop hook does after its sleep, and then SIGTERM.
    fn terminate(&mut self, pod: PodId, program: &A::Program);
    fn kill(&mut self, pod: PodId);
    /// How long after its deletion the pod is gone at the earliest.
    fn teardown(&self, _pod: PodId) -> Duration {
        Duration::ZERO
    }
    /// Empties the volume of that claim, or else the pod's `emptyDir`.
    fn wipe(&mut self, pod: PodId, claim: Option<&str>);
    /// Gives the pod these versions of the ConfigMaps that its template names.
    fn mount(&mut self, _pod: PodId, _configs: &[&A::Config]) {}
    fn passes(&self, pod: PodId, check: &A::Check) -> bool;
    /// Makes a DNS name stand for the present addresses of these pods.
    fn publish(&mut self, name: &str, pods: &[PodId]);
    fn tell(&mut self, event: Event);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Controller {
    Workloads,
    Scheduler,
    Claims,
    Endpoints,
    Kubelets,
    Nodes,
}

impl Controller {
    const ALL: [Self; 6] =
        [Self::Workloads, Self::Scheduler, Self::Claims, Self::Endpoints, Self::Kubelets, Self::Nodes];
}

/// Tells one life of a pod's container from the others. A timer of an earlier life does nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Life(u64);

#[derive(Clone, Copy)]
enum Timer {
    Pass(Controller),
    /// Something that the controllers wait for has come, such as the end of `minReadySeconds`.
    Requeue,
    /// The StatefulSet controller tries a set again.
    Retry(WorkloadId),
    Publish(WorkloadId),
    Sync(PodId),
    Pod(PodId, Life, PodTimer),
}

#[derive(Clone, Copy)]
enum PodTimer {
    Start,
    Probe(ProbeKind),
    Terminate,
    Kill,
}

/// A Kubernetes cluster.
pub struct Cluster<A: Application> {
    setup: Setup,
    nodes: Vec<Node>,
    workloads: Vec<Workload<A>>,
    names: BTreeMap<Arc<str>, WorkloadId>,
    config_maps: BTreeMap<Arc<str>, ConfigMap<A>>,
    /// By the name of the workload.
    lags: BTreeMap<Arc<str>, Lag>,
    /// The pods that have no node.
    pending: BTreeSet<PodId>,
    terminating_claims: usize,
    /// By time, and then in the order in which they were set.
    timers: BTreeMap<(Time, u64), Timer>,
    serial: u64,
    /// The times of the pending [`Timer::Requeue`]s.
    awaited: BTreeSet<Time>,
    /// For each controller, the workloads that have changed since its last pass. A pass is due unless there are none.
    queues: [Vec<WorkloadId>; Controller::ALL.len()],
    /// The probes that have ceased to tick, as their answer is that of their last result.
    resting_probes: Vec<(PodId, Life, ProbeKind)>,
    node_monitor: nodes::Monitor,
    rng: Rng,
}

impl<A: Application> Cluster<A> {
    /// Its nodes, without any workload.
    pub fn new(setup: Setup, mut rng: Rng) -> Self {
        Self {
            nodes: (0..setup.nodes).map(|index| Node::new(index % setup.zones)).collect(),
            workloads: Vec::new(),
            names: BTreeMap::new(),
            config_maps: BTreeMap::new(),
            lags: BTreeMap::new(),
            pending: BTreeSet::new(),
            terminating_claims: 0,
            timers: BTreeMap::new(),
            serial: 0,
            awaited: BTreeSet::new(),
            queues: Default::default(),
            resting_probes: Vec::new(),
            node_monitor: nodes::Monitor::new(setup.zones, &mut rng),
            setup,
            rng,
        }
    }

    /// When [`Self::run`] next has something to do.
    pub fn next_due(&self) -> Time {
        self.timers.first_key_value().map_or(Time::NEVER, |((time, _), _)| *time)
    }

    /// When the last thing that a controller waits for will have come.
    pub fn last_due(&self) -> Time {
        self.awaited.last().copied().unwrap_or_default()
    }

    /// Whether it is that time yet. If not, the controllers will look again then.
    fn has_come(&mut self, now: Time, time: Time) -> bool {
        if now < time && self.awaited.insert(time) {
            self.set_timer(time, Timer::Requeue);
        }
        now >= time
    }

    /// Does all that is due.
    pub fn run(&mut self, runtime: &mut dyn Runtime<A>) {
        while self.next_due() <= runtime.now() {
            let (_, timer) = self.timers.pop_first().expect("a timer is due");
            match timer {
                Timer::Pass(controller) => self.pass(runtime, controller),
                Timer::Requeue => {
                    self.awaited.pop_first();
                    self.announce(runtime, Event::Deadline);
                }
                Timer::Retry(set) => self.sync_workload(runtime, set),
                Timer::Publish(workload) => self.publish(runtime, workload),
                Timer::Sync(id) => self.sync_if_due(runtime, id),
                Timer::Pod(id, life, timer) if self.pod(id).is_some_and(|pod| pod.life == life) => match timer {
                    PodTimer::Start => self.start_container(runtime, id),
                    PodTimer::Probe(kind) => self.probe(runtime, id, kind),
                    PodTimer::Terminate => self.terminate(runtime, id),
                    PodTimer::Kill => self.kill(runtime, id),
                },
                Timer::Pod(..) => {}
            }
        }
    }

    fn pass(&mut self, runtime: &mut dyn Runtime<A>, controller: Controller) {
        let mut changed = std::mem::take(&mut self.queues[controller as usize]);
        changed.sort_unstable();
        changed.dedup();
        match controller {
            Controller::Workloads => changed.into_iter().for_each(|id| self.sync_workload(runtime, id)),
            Controller::Scheduler => self.schedule(runtime),
            Controller::Claims => changed.into_iter().for_each(|id| self.release_claims(runtime, id)),
            Controller::Endpoints => changed.into_iter().for_each(|id| self.sync_endpoints(runtime, id)),
            Controller::Kubelets => changed.into_iter().for_each(|id| self.sync_pods(runtime, id)),
            Controller::Nodes => self.sync_nodes(runtime),
        }
    }

    fn sync_workload(&mut self, runtime: &mut dyn Runtime<A>, id: WorkloadId) {
        let orphans: Vec<PodId> = self.pods_of(id).filter(|(_, pod)| pod.is_orphan).map(|(id, _)| id).collect();
        orphans.into_iter().for_each(|pod| self.mark_deleted(runtime, pod, Why::SetDeleted));
        match self[id].spec.management {
            _ if self[id].deletion.is_some() => {}
            crate::api::Management::Daemon => self.sync_daemon_set(runtime, id),
            _ => self.sync_stateful_set(runtime, id),
        }
    }

    fn set_timer(&mut self, time: Time, timer: Timer) {
        self.serial += 1;
        self.timers.insert((time, self.serial), timer);
    }

    fn set_pod_timer(&mut self, time: Time, id: PodId, timer: PodTimer) {
        self.set_timer(time, Timer::Pod(id, self[id].life, timer));
    }

    /// Moves the pod's container to a new state, which voids its timers.
    fn set_container(&mut self, id: PodId, container: Container) {
        self.serial += 1;
        self[id].life = Life(self.serial);
        self[id].container = container;
    }

    /// For a change to one workload's objects, or else to what any may depend on.
    fn wake_controllers(&mut self, now: Time, workload: Option<WorkloadId>) {
        let changed = workload.map_or(0..self.workloads.len(), |id| id.0..id.0 + 1);
        for controller in Controller::ALL {
            let has_work = match controller {
                Controller::Scheduler => !self.pending.is_empty(),
                Controller::Claims => self.terminating_claims > 0,
                Controller::Nodes => self.node_ids().any(|node| self.is_lost(node)),
                _ => true,
            };
            if has_work && !changed.is_empty() {
                if self.queues[controller as usize].is_empty() {
                    let reaction = self.rng.within(REACTION);
                    self.set_timer(now + reaction, Timer::Pass(controller));
                }
                self.queues[controller as usize].extend(changed.clone().map(WorkloadId));
            }
        }
    }

    /// An API object has changed.
    fn announce(&mut self, runtime: &mut dyn Runtime<A>, event: Event) {
        let workload = event.workload();
        runtime.tell(event);
        self.wake_controllers(runtime.now(), workload);
    }

    fn create_pod(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, revision: objects::Revision<A>) {
        let is_current = revision == self[id.workload].latest();
        self.slot_mut(id).pod = Some(Pod::new(revision));
        self.pending.insert(id);
        self.announce(runtime, Event::Pod(id, PodEvent::Created { is_current }));
    }

    /// Sets the pod's deletion timestamp. One that no node has goes at once.
    fn mark_deleted(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, why: Why) {
        if std::mem::replace(&mut self[id].is_terminating, true) {
            return;
        }
        self[id].deleted_at = runtime.now();
        self.announce(runtime, Event::Pod(id, PodEvent::Terminating(why)));
        if self[id].node.is_none() {
            self.remove_pod(runtime, id, PodEvent::Gone);
        }
    }

    fn remove_pod(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, event: PodEvent) {
        let pod = self.slot_mut(id).pod.take().expect("the pod exists");
        self.pending.remove(&id);
        if pod.has_address {
            runtime.kill(id);
            runtime.detach(id);
        }
        self.announce(runtime, Event::Pod(id, event));
        self.release_storage(runtime, id, &pod);
        self.tell_existence(runtime, id.workload);
    }

    fn tell_existence(&self, runtime: &mut dyn Runtime<A>, workload: WorkloadId) {
        for (index, Slot { pod, .. }) in self[workload].slots.iter().enumerate() {
            let id = PodId { workload, index };
            runtime.set_exists(id, pod.is_some() || self.is_wanted(id));
        }
    }
}
