//! The state of nodes, workloads and pods.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use churnsim_engine::{Duration, Time};
use derive_where::derive_where;

use super::claims::Claim;
use super::config_maps::Mounts;
use super::nodes::Condition;
use super::probes::Probes;
use super::{Cluster, Endpoint, Life, Propagation};
use crate::api::{Application, Budget, Service, Spec, Template};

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
    pub deletion: Option<Propagation>,
    pub slots: Vec<Slot<A>>,
    pub budget: Option<Budget>,
    pub services: Vec<Service>,
    /// The endpoints as the controller last wrote them.
    pub endpoints: Vec<Endpoint>,
    /// When the controller next tries to make a pod whose name is taken, and the pause before that.
    pub retry: Option<(Time, Duration)>,
}

impl<A: Application> Workload<A> {
    pub fn reserved(spec: Spec<A>) -> Self {
        Self {
            current: Revision { template: Arc::clone(&spec.template), restarts: 0 },
            slots: std::iter::repeat_with(Slot::default).take(spec.replicas).collect(),
            spec,
            restarts: 0,
            deletion: Some(Propagation::Background),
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
    pub claims: Vec<Claim>,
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
    pub restarts: u32,
    pub probes: Probes,
    /// Whether the present container has passed its startup probe, or has none.
    pub has_started: bool,
    pub mounts: Mounts,
    pub has_label: bool,
    /// While it is ready: when the controller will count it as available.
    pub available_at: Option<Time>,
    pub is_terminating: bool,
    pub deleted_at: Time,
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
            restarts: 0,
            probes: Probes::default(),
            has_started: false,
            mounts: Mounts::default(),
            has_label: true,
            deleted_at: Time::NEVER,
            available_at: None,
            is_terminating: false,
            is_orphan: false,
        }
    }

    pub fn template(&self) -> &Template<A> {
        &self.revision.template
    }

    pub fn mounts(&self, claim: &Claim) -> bool {
        self.template().claims.iter().any(|own| own.name == claim.name)
    }

    /// Ready, and not terminating.
    pub fn is_healthy(&self) -> bool {
        self.available_at.is_some() && !self.is_terminating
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
