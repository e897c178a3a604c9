//! The API objects, as far as they bear on a run.

use std::sync::Arc;

use churnsim_engine::{Digest, Duration};

/// What runs in the containers.
pub trait Application: 'static {
    /// What a container is started with: its image, its options and its config files.
    type Program: Send + Sync;
    /// What a probe asks.
    type Check: Send + Sync;
    /// What a ConfigMap holds, if it is written while pods run.
    type Config: PartialEq;
}

/// A pod template.
pub struct Template<A: Application> {
    /// What tells it from another. A pod whose revision differs from its workload's is out of date.
    pub revision: Digest,
    pub program: A::Program,
    pub startup: Option<Probe<A>>,
    pub liveness: Option<Probe<A>>,
    pub readiness: Option<Probe<A>>,
    /// How long the preStop hook sleeps.
    pub pre_stop: Duration,
    pub grace_period: Duration,
    pub placement: Placement,
    pub storage: Storage,
    /// The claims that it mounts.
    pub claims: Vec<ClaimUse>,
    /// The ConfigMaps that it mounts.
    pub config_maps: Vec<Arc<str>>,
    pub address: Address,
    /// How long it stays on an unreachable node. `None` is for ever.
    pub toleration: Option<Duration>,
}

/// A probe of the kubelet.
pub struct Probe<A: Application> {
    pub check: A::Check,
    pub initial_delay: Duration,
    pub period: Duration,
    pub success_threshold: u32,
    pub failure_threshold: u32,
}

/// Stands for a label selector. It selects the workloads that have the same one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Selector(pub Digest);

/// The rules by which pods must keep apart.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    pub among: Selector,
    pub one_per_node: bool,
    pub one_per_zone: bool,
    /// By how many pods a node or a zone may exceed the emptiest.
    pub node_skew: Option<usize>,
    pub zone_skew: Option<usize>,
}

/// What holds the data directory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Claim,
    EmptyDir,
    HostPath,
}

/// A claim that a pod mounts.
#[derive(Clone)]
pub struct ClaimUse {
    /// Of its template. Each pod has a claim of its own by that name.
    pub name: Arc<str>,
    pub provisioner: Provisioner,
}

/// Who makes a claim that is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provisioner {
    StatefulSet,
    /// The pod waits until a client of the API has made it.
    Client,
}

/// At which address the others reach a pod.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    OfPod,
    OfNode,
}

/// A count, or a percentage of the wanted pods that is rounded up.
#[derive(Clone, Copy)]
pub enum Amount {
    Count(usize),
    Percent(usize),
}

impl Amount {
    pub fn of(self, pods: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (pods * percent).div_ceil(100),
        }
    }
}

/// The kind of a workload, and for a StatefulSet its `podManagementPolicy`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Management {
    OrderedReady,
    Parallel,
    Daemon,
}

/// An `updateStrategy`.
#[derive(Clone, Copy)]
pub enum Update {
    OnDelete,
    Rolling { partition: usize, max_unavailable: Amount },
}

/// A `persistentVolumeClaimRetentionPolicy`.
#[derive(Clone, Copy, Default)]
pub struct Retention {
    pub deletes_when_scaled: bool,
    pub deletes_with_set: bool,
}

/// A StatefulSet or a DaemonSet.
#[derive_where::derive_where(Clone)]
pub struct Spec<A: Application> {
    pub name: Arc<str>,
    pub management: Management,
    /// A DaemonSet has a pod on each of the first so many nodes.
    pub replicas: usize,
    pub template: Arc<Template<A>>,
    pub update: Update,
    pub min_ready: Duration,
    pub retention: Retention,
    /// Stands for the fields that the API server lets nobody change.
    pub fixed_fields: Digest,
}

/// A PodDisruptionBudget.
#[derive(Clone, Copy)]
pub struct Budget {
    pub among: Selector,
    pub bound: Bound,
    /// `unhealthyPodEvictionPolicy: AlwaysAllow`.
    pub lets_unready_go: bool,
}

/// What a budget demands.
#[derive(Clone, Copy)]
pub enum Bound {
    MaxUnavailable(Amount),
    MinAvailable(Amount),
}

/// A Service that selects one workload's pods.
#[derive(Clone)]
pub struct Service {
    /// `NAME.NAMESPACE.svc`.
    pub name: Arc<str>,
    pub publishes_unready: bool,
    /// Whether it is the set's `serviceName`, under which each pod has a name.
    pub names_pods: bool,
}
