//! Volume claims: their making, their protection while a pod uses them, and their retention.

use std::sync::Arc;

use super::objects::Pod;
use super::{Cluster, Event, NodeId, PodEvent, PodId, Runtime, WorkloadId};
use crate::api::{Application, Provisioner, Storage};

/// A PersistentVolumeClaim of one pod.
pub struct Claim {
    /// Of its template.
    pub name: Arc<str>,
    /// The node of its first pod, where its volume was made.
    pub made_on: Option<NodeId>,
    pub is_terminating: bool,
    /// Whether a client of the API has labelled it as one to keep. No controller reads that.
    pub is_retained: bool,
}

impl<A: Application> Cluster<A> {
    /// The claims that there are for the pods in that place.
    pub fn claims(&self, id: PodId) -> &[Claim] {
        self.slot(id).map_or(&[], |slot| &slot.claims)
    }

    /// Makes the claim if it is missing, and returns it.
    pub fn ensure_claim(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, name: &Arc<str>) -> &mut Claim {
        let index = self.claims(id).iter().position(|claim| claim.name == *name).unwrap_or_else(|| {
            let claim = Claim { name: Arc::clone(name), made_on: None, is_terminating: false, is_retained: false };
            self.slot_mut(id).claims.push(claim);
            self.announce(runtime, Event::Pod(id, PodEvent::ClaimCreated(Arc::clone(name))));
            self.claims(id).len() - 1
        });
        &mut self.slot_mut(id).claims[index]
    }

    /// Makes the set's own claims where they are missing, and says whether a pod can be made for them.
    pub(super) fn provide_claims(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) -> bool {
        let template = Arc::clone(&self[id.workload].spec.template);
        let own = template.claims.iter().filter(|claim| claim.provisioner == Provisioner::StatefulSet);
        own.filter(|claim| self.ensure_claim(runtime, id, &claim.name).is_terminating).count() == 0
    }

    /// Marks those of the place's claims that are meant, and returns whether there was any.
    pub(super) fn mark_claims_deleted(
        &mut self,
        runtime: &mut dyn Runtime<A>,
        id: PodId,
        is_meant: impl Fn(&Claim) -> bool,
    ) -> bool {
        let meant: Vec<usize> = (0..self.claims(id).len()).filter(|&at| is_meant(&self.claims(id)[at])).collect();
        for &index in &meant {
            let claim = &mut self.slot_mut(id).claims[index];
            if !std::mem::replace(&mut claim.is_terminating, true) {
                let event = PodEvent::ClaimTerminating(Arc::clone(&claim.name));
                self.terminating_claims += 1;
                self.announce(runtime, Event::Pod(id, event));
            }
        }
        !meant.is_empty()
    }

    /// What becomes of the data of a pod that has gone.
    pub(super) fn release_storage(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, pod: &Pod<A>) {
        let spec = &self[id.workload].spec;
        if spec.retention.deletes_when_scaled && id.index >= spec.replicas {
            self.mark_claims_deleted(runtime, id, |_| true);
        }
        if pod.template().storage == Storage::EmptyDir {
            runtime.wipe(id, None);
        }
    }

    /// Only a pod that mounts it and has a node holds a terminating claim back.
    pub(super) fn release_claims(&mut self, runtime: &mut dyn Runtime<A>, workload: WorkloadId) {
        for id in (0..self[workload].slots.len()).map(|index| PodId { workload, index }) {
            while let Some(index) =
                self.claims(id).iter().position(|it| it.is_terminating && !self.is_held_back(id, it))
            {
                let claim = self.slot_mut(id).claims.remove(index);
                self.terminating_claims -= 1;
                self.announce(runtime, Event::Pod(id, PodEvent::ClaimGone(Arc::clone(&claim.name))));
                runtime.wipe(id, Some(&claim.name));
            }
        }
    }

    fn is_held_back(&self, id: PodId, claim: &Claim) -> bool {
        self.pod(id).is_some_and(|pod| pod.node.is_some() && pod.mounts(claim))
    }
}
