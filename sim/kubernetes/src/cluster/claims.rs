//! Volume claims: their making, their protection while a pod uses them, and their retention.

use super::objects::Pod;
use super::{Cluster, Event, NodeId, PodEvent, PodId, Runtime};
use crate::api::{Application, Storage};

#[derive(Default)]
pub struct Claim {
    /// The node of its first pod, where its volume was made.
    pub made_on: Option<NodeId>,
    pub is_terminating: bool,
}

impl<A: Application> Cluster<A> {
    /// Makes the claim if it is missing, and says whether a pod can be made for it.
    pub(super) fn provide_claim(&mut self, runtime: &mut impl Runtime<A>, id: PodId) -> bool {
        if self[id.workload].spec.template.storage == Storage::Claim && self.slot_mut(id).claim.is_none() {
            self.slot_mut(id).claim = Some(Claim::default());
            self.announce(runtime, Event::Pod(id, PodEvent::ClaimCreated));
        }
        self.slot_mut(id).claim.as_ref().is_none_or(|claim| !claim.is_terminating)
    }

    pub(super) fn mark_claim_deleted(&mut self, runtime: &mut impl Runtime<A>, id: PodId) {
        if self.slot_mut(id).claim.as_mut().is_some_and(|claim| !std::mem::replace(&mut claim.is_terminating, true)) {
            self.announce(runtime, Event::Pod(id, PodEvent::ClaimTerminating));
        }
    }

    /// What becomes of the data of a pod that has gone.
    pub(super) fn release_storage(&mut self, runtime: &mut impl Runtime<A>, id: PodId, pod: &Pod<A>) {
        let spec = &self[id.workload].spec;
        match pod.template().storage {
            Storage::EmptyDir => runtime.wipe(id),
            Storage::Claim if spec.retention.deletes_when_scaled && id.index >= spec.replicas => {
                self.mark_claim_deleted(runtime, id);
            }
            Storage::Claim | Storage::HostPath => {}
        }
    }

    /// Only a pod that has a node holds a terminating claim back.
    pub(super) fn release_claims(&mut self, runtime: &mut impl Runtime<A>) {
        for workload in self.workload_ids() {
            for id in (0..self[workload].slots.len()).map(|index| PodId { workload, index }) {
                let is_free = self.node_of(id).is_none();
                if self.slot_mut(id).claim.take_if(|claim| claim.is_terminating && is_free).is_some() {
                    self.announce(runtime, Event::Pod(id, PodEvent::ClaimGone));
                    runtime.wipe(id);
                }
            }
        }
    }
}
