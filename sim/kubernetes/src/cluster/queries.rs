//! The questions that can be asked of a cluster's objects.

use churnsim_engine::Time;

use super::{Cluster, Container, NodeId, Pod, PodEvent, PodId, Slot, Workload, WorkloadId};
use crate::api::{Application, Management, Spec, Update};

impl<A: Application> Cluster<A> {
    pub(super) fn workload_ids(&self) -> impl Iterator<Item = WorkloadId> + use<A> {
        (0..self.workloads.len()).map(WorkloadId)
    }

    pub(super) fn node_ids(&self) -> impl Iterator<Item = NodeId> + use<A> {
        (0..self.nodes.len()).map(NodeId)
    }

    pub(super) fn slot(&self, id: PodId) -> Option<&Slot<A>> {
        self.workloads.get(id.workload.0)?.slots.get(id.index)
    }

    pub(super) fn pod(&self, id: PodId) -> Option<&Pod<A>> {
        self.slot(id)?.pod.as_ref()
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
        let Workload { spec, deletion, .. } = &self[id.workload];
        let lacks_node = || spec.management == Management::Daemon && self.nodes[id.index].is_deleted();
        deletion.is_none() && id.index < spec.replicas && !lacks_node()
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
        let is_done = |id| self.is_available(id, now) && (self.is_up_to_date(id) || self.is_held(id));
        self.workload_ids().all(|workload| self.has_just_wanted(workload, is_done))
    }

    /// Whether that is true of each wanted pod, and no other is there.
    pub(super) fn has_just_wanted(&self, workload: WorkloadId, is_done: impl Fn(PodId) -> bool) -> bool {
        self.wanted(workload).all(is_done) && self.pods_of(workload).all(|(id, _)| self.is_wanted(id))
    }

    /// Whether the pod is not terminating, and has been ready for `minReadySeconds`.
    pub(super) fn is_available(&self, id: PodId, now: Time) -> bool {
        self.pod(id).is_some_and(|pod| pod.available_at.is_some_and(|time| time <= now) && !pod.is_terminating)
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
            Some(pod) if pod.container == Container::Creating && self.lacks_config_map(pod) => {
                Some(PodEvent::MountFailed.to_string())
            }
            Some(_) => None,
        }
    }

    fn lacks_config_map(&self, pod: &Pod<A>) -> bool {
        pod.template().config_maps.iter().any(|name| self.config_map(name).is_none())
    }
}
