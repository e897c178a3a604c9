//! The `status` of pods and workloads, as a client of the API reads it.

use super::{Cluster, Container, PodId, Propagation, WorkloadId};
use crate::api::Application;

#[derive(Clone, Copy)]
pub struct PodStatus {
    pub has_address: bool,
    /// Whether its container runs, and has passed its startup probe.
    pub has_started: bool,
    /// Whether it passes its readiness probe. A terminating pod still may.
    pub is_ready: bool,
    pub is_terminating: bool,
    /// Whether its container has ended, and waits to be started again.
    pub is_crashed: bool,
    pub restarts: u32,
    /// See [`Cluster::set_label`].
    pub has_label: bool,
}

#[derive(Clone, Copy)]
pub struct WorkloadStatus {
    /// Whether the wanted pods are there, of the latest revision, and that has been rolled out.
    pub is_reconciled: bool,
    /// Whether as many pods are ready as are wanted.
    pub is_ready: bool,
    pub is_terminating: bool,
}

impl PodStatus {
    /// Whether a Service that selects by the label sends it requests.
    pub fn is_endpoint(self) -> bool {
        self.is_ready && self.has_label && !self.is_terminating
    }
}

impl<A: Application> Cluster<A> {
    pub fn pod_status(&self, id: PodId) -> Option<PodStatus> {
        self.pod(id).map(|pod| PodStatus {
            has_address: pod.has_address,
            has_started: pod.has_started && pod.container.started().is_some(),
            is_ready: pod.available_at.is_some(),
            is_terminating: pod.is_terminating,
            is_crashed: matches!(pod.container, Container::BackOff(_)),
            restarts: pod.restarts,
            has_label: pod.has_label,
        })
    }

    /// `None` if the API server has no such workload.
    pub fn status(&self, id: WorkloadId) -> Option<WorkloadStatus> {
        let workload = self.workloads.get(id.0)?;
        let is_terminating = workload.deletion == Some(Propagation::Foreground) && self.pods_of(id).next().is_some();
        if workload.deletion.is_some() && !is_terminating {
            return None;
        }
        let replicas = workload.spec.replicas;
        let own = || self.pods_of(id).filter(|(_, pod)| is_terminating || !pod.is_orphan);
        let updated = own().filter(|&(id, pod)| !pod.is_terminating && self.is_up_to_date(id)).count();
        Some(WorkloadStatus {
            is_reconciled: updated == replicas && workload.current == workload.latest(),
            is_ready: own().filter(|(_, pod)| pod.available_at.is_some()).count() == replicas,
            is_terminating,
        })
    }
}
