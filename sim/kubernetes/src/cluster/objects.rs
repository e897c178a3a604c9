//! The state of nodes, workloads and pods, and the questions that can be asked of it.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use churnsim_engine::{Duration, Time};
use derive_where::derive_where;

use super::claims::Claim;
use super::nodes::Condition;
use super::probes::Probes;
use super::{Cluster, Endpoint, Life};
use crate::api::{Application, Budget, Management, Service, Spec, Template, Update};

/// A node, by its place. `n1` is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub usize);

/// A workload, by the order in which they were first applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WorkloadId(pub usize);

/// The place of a pod, which its replacements take too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodId {
    pub workload: WorkloadId,
    /// Its ordinal, or in a DaemonSet its node.
    pub index: usize,
}

pub struct Node {
    pub zone: usize,
    pub is_cordoned: bool,
    /// The last renewal of its lease, if the machine is down.
    pub silent_since: Option<Time>,
    pub condition: Condition,
    pub out_of_service_since: Option<Time>,
}

impl Node {
    pub fn new(zone: usize) -> Self {
        Self { zone, is_cordoned: false, silent_since: None, condition: Condition::Ready, out_of_service_since: None }
    }

    pub fn is_deleted(&self) -> bool {
        matches!(self.condition, Condition::Deleted(_))
    }
}

/// A template, and how many times `kubectl rollout restart` had marked it.
#[derive_where(Clone)]
pub struct Revision<A: Application> {
    pub template: Arc<Template<A>>,
    restarts: u32,
}

impl<A: Application> PartialEq for Revision<A> {
    fn eq(&self, other: &Self) -> bool {
        self.template.revision == other.template.revision && self.restarts == other.restarts
    }
}

pub struct Workload<A: Application> {
    pub spec: Spec<A>,
    pub restarts: u32,
    /// The last revision that was rolled out to all. Pods below the partition get it.
    pub current: Revision<A>,
    pub is_deleted: bool,
    pub slots: Vec<Slot<A>>,
    pub budget: Option<Budget>,
    pub services: Vec<Service>,
    /// The endpoints as the controller last wrote them.
    pub endpoints: Vec<Endpoint>,
    /// When the controller next tries to make a pod whose name is taken, and the pause before that.
    pub retry: Option<(Time, Duration)>,
}

impl<A: Application> Workload<A> {
    pub fn new(spec: Spec<A>) -> Self {
        Self {
            current: Revision { template: Arc::clone(&spec.template), restarts: 0 },
            spec,
            restarts: 0,
            is_deleted: false,
            slots: Vec::new(),
            budget: None,
            services: Vec::new(),
            endpoints: Vec::new(),
            retry: None,
        }
    }

    pub fn latest(&self) -> Revision<A> {
        Revision { template: Arc::clone(&self.spec.template), restarts: self.restarts }
    }
}

#[derive_where(Default)]
pub struct Slot<A: Application> {
    pub pod: Option<Pod<A>>,
    pub claim: Option<Claim>,
    pub was_ever_bound: bool,
}

pub struct Pod<A: Application> {
    pub revision: Revision<A>,
    pub node: Option<NodeId>,
    pub is_unschedulable: bool,
    /// How long its binding waits for a new volume.
    pub provisioning: Duration,
    /// When its kubelet took it up. Probes tick from then.
    pub arrived: Time,
    pub has_address: bool,
    pub container: Container,
    pub life: Life,
    /// The pause before the next restart.
    pub back_off: Duration,
    pub probes: Probes,
    /// While it is ready: when the controller will count it as available.
    pub available_at: Option<Time>,
    pub is_terminating: bool,
    /// Whether its workload has been deleted.
    pub is_orphan: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Container {
    /// The kubelet has not taken the pod up.
    Absent,
    Creating,
    Running {
        since: Time,
    },
    /// The kubelet is ending it, for good or for a restart.
    Stopping {
        since: Time,
    },
    /// It has ended or failed to start, for this reason.
    BackOff(String),
}

impl<A: Application> Pod<A> {
    pub fn new(revision: Revision<A>) -> Self {
        Self {
            revision,
            node: None,
            is_unschedulable: false,
            provisioning: Duration::ZERO,
            arrived: Time::ZERO,
            has_address: false,
            container: Container::Absent,
            life: Life::default(),
            back_off: Duration::ZERO,
            probes: Probes::default(),
            available_at: None,
            is_terminating: false,
            is_orphan: false,
        }
    }

    pub fn template(&self) -> &Template<A> {
        &self.revision.template
    }

    /// Ready, and not terminating.
    pub fn is_healthy(&self) -> bool {
        self.available_at.is_some() && !self.is_terminating
    }

    pub fn is_available(&self, now: Time) -> bool {
        self.available_at.is_some_and(|time| time <= now) && !self.is_terminating
    }
}

impl<A: Application> Cluster<A> {
    pub(super) fn workload_ids(&self) -> impl Iterator<Item = WorkloadId> + use<A> {
        (0..self.workloads.len()).map(WorkloadId)
    }

    pub(super) fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<A> {
        (0..self.nodes.len()).map(NodeId)
    }

    pub(super) fn pod(&self, id: PodId) -> Option<&Pod<A>> {
        self.workloads.get(id.workload.0)?.slots.get(id.index)?.pod.as_ref()
    }

    pub(super) fn slot_mut(&mut self, id: PodId) -> &mut Slot<A> {
        &mut self[id.workload].slots[id.index]
    }

    pub(super) fn pods_of(&self, workload: WorkloadId) -> impl DoubleEndedIterator<Item = (PodId, &Pod<A>)> {
        let slots = self[workload].slots.iter().enumerate();
        slots.filter_map(move |(index, slot)| Some((PodId { workload, index }, slot.pod.as_ref()?)))
    }

    /// The pods of which that is true.
    pub(super) fn pods_where(&self, is_wanted: impl Fn(&Pod<A>) -> bool) -> Vec<PodId> {
        let pods = self.workload_ids().flat_map(|workload| self.pods_of(workload));
        pods.filter(|(_, pod)| is_wanted(pod)).map(|(id, _)| id).collect()
    }

    pub(super) fn is_wanted(&self, id: PodId) -> bool {
        let Workload { spec, is_deleted, .. } = &self[id.workload];
        let lacks_node = || spec.management == Management::Daemon && self.nodes[id.index].is_deleted();
        !is_deleted && id.index < spec.replicas && !lacks_node()
    }

    /// The places in which the workload wants a pod, from the lowest.
    pub fn wanted(&self, workload: WorkloadId) -> impl DoubleEndedIterator<Item = PodId> {
        let places = (0..self[workload].spec.replicas).map(move |index| PodId { workload, index });
        places.filter(|&id| self.is_wanted(id))
    }

    /// The spec of each workload that has been applied.
    pub fn specs(&self) -> impl Iterator<Item = (WorkloadId, &Spec<A>)> {
        self.workload_ids().map(|id| (id, &self[id].spec))
    }

    /// Whether the pod is there, ready and not terminating.
    pub fn is_ready(&self, id: PodId) -> bool {
        self.pod(id).is_some_and(Pod::is_healthy)
    }

    /// Whether the pod is there, and is not terminating.
    pub fn is_alive(&self, id: PodId) -> bool {
        self.pod(id).is_some_and(|pod| !pod.is_terminating)
    }

    /// Whether a pod is there and terminating.
    pub fn is_terminating(&self, id: PodId) -> bool {
        self.pod(id).is_some_and(|pod| pod.is_terminating)
    }

    pub fn is_up_to_date(&self, id: PodId) -> bool {
        self.pod(id).is_some_and(|pod| pod.revision == self[id.workload].latest())
    }

    /// Whether the controller still means to replace the pod.
    pub fn awaits_update(&self, id: PodId) -> bool {
        matches!(self[id.workload].spec.update, Update::Rolling { .. }) && !self.is_held(id) && !self.is_up_to_date(id)
    }

    /// Whether the pod is below the partition.
    pub(super) fn is_held(&self, id: PodId) -> bool {
        matches!(self[id.workload].spec.update, Update::Rolling { partition, .. } if id.index < partition)
    }

    /// Whether just the wanted pods are there, all are available, and all above the partition are up to date.
    pub fn is_rolled_out(&self, now: Time) -> bool {
        self.workload_ids().all(|workload| {
            let is_done = |id| {
                self.pod(id).is_some_and(|pod| pod.is_available(now)) && (self.is_up_to_date(id) || self.is_held(id))
            };
            self.wanted(workload).all(is_done) && self.pods_of(workload).all(|(id, _)| self.is_wanted(id))
        })
    }

    pub fn node_of(&self, id: PodId) -> Option<NodeId> {
        self.pod(id)?.node
    }

    /// Its node, or in a DaemonSet the node that it is meant for.
    pub fn home_of(&self, id: PodId) -> Option<NodeId> {
        if self[id.workload].spec.management == Management::Daemon { Some(NodeId(id.index)) } else { self.node_of(id) }
    }

    pub fn pods_on(&self, node: NodeId) -> Vec<PodId> {
        self.pods_where(|pod| pod.node == Some(node))
    }

    pub fn zone_of(&self, node: NodeId) -> usize {
        self.nodes[node.0].zone
    }

    /// Whether the node's machine is down.
    pub fn is_lost(&self, node: NodeId) -> bool {
        self.nodes[node.0].silent_since.is_some()
    }

    pub fn is_cordoned(&self, node: NodeId) -> bool {
        self.nodes[node.0].is_cordoned
    }

    pub fn is_deleted(&self, node: NodeId) -> bool {
        self.nodes[node.0].is_deleted()
    }

    /// What keeps a wanted pod from running, unless it is its node's loss, as a clause that can follow its name.
    pub fn obstacle(&self, id: PodId) -> Option<String> {
        match self.pod(id) {
            None => Some("is missing, as the controller waits for another pod".to_owned()),
            Some(pod) if pod.is_unschedulable => Some("fits no node".to_owned()),
            Some(Pod { container: Container::BackOff(why), .. }) => Some(format!("is in a crash loop: {why}")),
            Some(_) => None,
        }
    }
}

impl<A: Application> Index<WorkloadId> for Cluster<A> {
    type Output = Workload<A>;

    fn index(&self, id: WorkloadId) -> &Workload<A> {
        &self.workloads[id.0]
    }
}

impl<A: Application> IndexMut<WorkloadId> for Cluster<A> {
    fn index_mut(&mut self, id: WorkloadId) -> &mut Workload<A> {
        &mut self.workloads[id.0]
    }
}

impl<A: Application> Index<PodId> for Cluster<A> {
    type Output = Pod<A>;

    fn index(&self, id: PodId) -> &Pod<A> {
        self.pod(id).expect("the pod exists")
    }
}

impl<A: Application> IndexMut<PodId> for Cluster<A> {
    fn index_mut(&mut self, id: PodId) -> &mut Pod<A> {
        self.slot_mut(id).pod.as_mut().expect("the pod exists")
    }
}
