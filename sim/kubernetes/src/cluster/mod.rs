//! The control plane and the kubelets. Each controller makes a pass of its own soon after any change, and sees only the
//! API objects. Times are on the calendar, so they hold across skipped time.

mod claims;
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

use std::collections::{BTreeMap, BTreeSet};

use churnsim_engine::{Duration, DurationRange, Rng, Time};

pub use self::endpoints::Endpoint;
pub use self::event::{Event, NodeEvent, PodEvent, Why};
pub use self::kubectl::Refusal;
use self::objects::{Container, Node, Pod, Slot, Workload};
pub use self::objects::{NodeId, PodId, WorkloadId};
use self::probes::ProbeKind;
pub use self::setup::{Gate, Setup, Volumes};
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
    /// Empties the data directory.
    fn wipe(&mut self, pod: PodId);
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
    Publish(WorkloadId),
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
    /// By time, and then in the order in which they were set.
    timers: BTreeMap<(Time, u64), Timer>,
    serial: u64,
    /// The times of the pending [`Timer::Requeue`]s.
    awaited: BTreeSet<Time>,
    is_pass_due: [bool; Controller::ALL.len()],
    /// The probes that have ceased to tick, as nothing has changed since their last result.
    resting_probes: Vec<(PodId, Life, ProbeKind)>,
    last_news: Time,
    node_monitor: nodes::Monitor,
    rng: Rng,
}

impl<A: Application> Cluster<A> {
    /// Its nodes, without any workload.
    pub fn new(setup: Setup, mut rng: Rng) -> Self {
        Self {
            nodes: (0..setup.nodes).map(|index| Node::new(index % setup.zones)).collect(),
            workloads: Vec::new(),
            timers: BTreeMap::new(),
            serial: 0,
            awaited: BTreeSet::new(),
            is_pass_due: Default::default(),
            resting_probes: Vec::new(),
            last_news: Time::ZERO,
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
    pub fn run(&mut self, runtime: &mut impl Runtime<A>) {
        while self.next_due() <= runtime.now() {
            let (_, timer) = self.timers.pop_first().expect("a timer is due");
            match timer {
                Timer::Pass(controller) => self.pass(runtime, controller),
                Timer::Requeue => {
                    self.awaited.pop_first();
                    self.announce(runtime, Event::Deadline);
                }
                Timer::Publish(workload) => self.publish(runtime, workload),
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

    fn pass(&mut self, runtime: &mut impl Runtime<A>, controller: Controller) {
        self.is_pass_due[controller as usize] = false;
        match controller {
            Controller::Workloads => self.workload_ids().for_each(|id| self.sync_workload(runtime, id)),
            Controller::Scheduler => self.schedule(runtime),
            Controller::Claims => self.release_claims(runtime),
            Controller::Endpoints => self.sync_endpoints(runtime),
            Controller::Kubelets => self.sync_pods(runtime),
            Controller::Nodes => self.sync_nodes(runtime),
        }
    }

    fn sync_workload(&mut self, runtime: &mut impl Runtime<A>, id: WorkloadId) {
        let orphans: Vec<PodId> = self.pods_of(id).filter(|(_, pod)| pod.is_orphan).map(|(id, _)| id).collect();
        orphans.into_iter().for_each(|pod| self.mark_deleted(runtime, pod, Why::SetDeleted));
        match self[id].spec.management {
            _ if self[id].is_deleted => {}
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

    fn wake_controllers(&mut self, now: Time) {
        for controller in Controller::ALL {
            if !std::mem::replace(&mut self.is_pass_due[controller as usize], true) {
                let reaction = self.rng.within(REACTION);
                self.set_timer(now + reaction, Timer::Pass(controller));
            }
        }
    }

    /// An API object has changed.
    fn announce(&mut self, runtime: &mut impl Runtime<A>, event: Event) {
        runtime.tell(event);
        self.wake_controllers(runtime.now());
    }

    fn create_pod(&mut self, runtime: &mut impl Runtime<A>, id: PodId, revision: objects::Revision<A>) {
        let is_current = revision == self[id.workload].latest();
        self.slot_mut(id).pod = Some(Pod::new(revision));
        self.announce(runtime, Event::Pod(id, PodEvent::Created { is_current }));
    }

    /// Sets the pod's deletion timestamp. One that no node has goes at once.
    fn mark_deleted(&mut self, runtime: &mut impl Runtime<A>, id: PodId, why: Why) {
        if std::mem::replace(&mut self[id].is_terminating, true) {
            return;
        }
        self.announce(runtime, Event::Pod(id, PodEvent::Terminating(why)));
        if self[id].node.is_none() {
            self.remove_pod(runtime, id, PodEvent::Gone);
        }
    }

    fn remove_pod(&mut self, runtime: &mut impl Runtime<A>, id: PodId, event: PodEvent) {
        let pod = self.slot_mut(id).pod.take().expect("the pod exists");
        if pod.has_address {
            runtime.kill(id);
            runtime.detach(id);
        }
        self.announce(runtime, Event::Pod(id, event));
        self.release_storage(runtime, id, &pod);
        self.tell_existence(runtime, id.workload);
    }

    fn tell_existence(&self, runtime: &mut impl Runtime<A>, workload: WorkloadId) {
        for (index, Slot { pod, .. }) in self[workload].slots.iter().enumerate() {
            let id = PodId { workload, index };
            runtime.set_exists(id, pod.is_some() || self.is_wanted(id));
        }
    }
}
