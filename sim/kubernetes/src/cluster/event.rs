//! What the cluster tells of its decisions.

use std::sync::Arc;

use churnsim_engine::Duration;
use derive_more::Display;

use super::{Endpoint, NodeId, PodId, WorkloadId};

/// A change to an API object.
#[derive(Clone)]
pub enum Event {
    Pod(PodId, PodEvent),
    Node(NodeId, NodeEvent),
    /// A workload of this name has got its number.
    Created(WorkloadId, Arc<str>),
    /// An operator has changed the workload, its budget or its Services.
    Applied(WorkloadId),
    /// A time has come for which a controller was waiting.
    Deadline,
    Endpoints(WorkloadId, Vec<Endpoint>),
}

impl Event {
    /// The one workload that it concerns.
    pub fn workload(&self) -> Option<WorkloadId> {
        match self {
            Self::Pod(PodId { workload, .. }, _)
            | Self::Created(workload, _)
            | Self::Applied(workload)
            | Self::Endpoints(workload, _) => Some(*workload),
            Self::Node(..) | Self::Deadline => None,
        }
    }
}

/// It displays as what the pod does.
#[derive(Clone, Display, PartialEq, Eq)]
pub enum PodEvent {
    #[display("gets a new pod{}", if *is_current { "" } else { " of the old template, being below the partition" })]
    Created { is_current: bool },
    #[display("fits no node")]
    Unschedulable,
    #[display("is scheduled on n{}", _0.0 + 1)]
    Bound(NodeId),
    #[display("passes its readiness probe")]
    Ready,
    #[display("is no longer ready")]
    Unready,
    #[display("fails its {_0} probe, and is restarted")]
    Unhealthy(&'static str),
    #[display("waits to be restarted: {why}")]
    Crashed { why: String, back_off: Duration },
    #[display("is terminating: {_0}")]
    Terminating(Why),
    #[display("is killed at the end of its grace period")]
    Killed,
    #[display("has no pod any more")]
    Gone,
    #[display("has its pod collected, as the node is gone or out of service")]
    Collected,
    #[display("cannot mount a ConfigMap that is missing")]
    MountFailed,
    #[display("{} the ready label", if *_0 { "gets" } else { "loses" })]
    Labelled(bool),
    #[display("gets an empty volume")]
    ClaimCreated(Arc<str>),
    #[display("has its claim marked for deletion")]
    ClaimTerminating(Arc<str>),
    #[display("loses its volume")]
    ClaimGone(Arc<str>),
}

/// Why a pod is deleted.
#[derive(Clone, Copy, Display, PartialEq, Eq)]
pub enum Why {
    #[display("it was deleted")]
    Deleted,
    #[display("it was evicted")]
    Evicted,
    #[display("the rollout has reached it")]
    Rollout,
    #[display("the set is shrinking")]
    Surplus,
    #[display("its set was deleted")]
    SetDeleted,
    #[display("its node is unreachable")]
    Tainted,
}

/// It displays as what the node does.
#[derive(Clone, Copy, Display, PartialEq, Eq)]
pub enum NodeEvent {
    #[display("is cordoned")]
    Cordoned,
    #[display("is uncordoned")]
    Uncordoned,
    #[display("loses power")]
    Lost,
    #[display("is marked as unreachable")]
    Unknown,
    #[display("is tainted, so that its pods will be evicted")]
    Tainted,
    #[display("is marked as out of service")]
    OutOfService,
    #[display("is back")]
    Returned,
    #[display("is deleted")]
    Deleted,
}
