//! Brings a host's StatefulSet to its spec, and waits for its pod.

use std::sync::Arc;

use churnsim_engine::HostId;

use super::pass::{Abort, Pass, Place, Standing};
use crate::branch::Branch;
use crate::input::{HostSpec, OnFailure};
use crate::site::Site;

/// The StatefulSet as the operator finds it.
struct Found {
    spec: Arc<HostSpec>,
    is_same: bool,
    is_ready: bool,
}

impl Pass {
    pub async fn reconcile_set(&self, place: Place<'_>, is_forced: bool) -> Result<(), Abort> {
        let host = place.host;
        let id = place.host.id;
        let spec = Arc::clone(&host.spec);
        let wants_pod = !self.spec.is_stopped;
        let found = self
            .io
            .call(move |site| {
                let slot = site.slot(id);
                let is_ready = slot.pod.as_ref().is_some_and(|pod| pod.passes_probe && !pod.is_terminating);
                let set = slot.set.as_mut()?;
                let is_same = set.spec.pod.makes_same_pod(&spec.pod) && set.wants_pod == wants_pod;
                let before = if is_same { std::mem::replace(&mut set.spec, spec) } else { Arc::clone(&set.spec) };
                Some(Found { spec: before, is_same, is_ready })
            })
            .await;
        if found.is_some() && host.ancestor.is_none() {
            self.reach(Branch::AdoptsSet).await;
        }
        if found.is_some() || host.ancestor.is_some() {
            host.standing.set(Standing::Known);
        }
        match found {
            Some(Found { is_same: true, .. }) if !is_forced => return Ok(()),
            _ if is_forced => {}
            _ => self.wait_for_propagation().await,
        }
        match found {
            Some(Found { spec, is_ready: true, .. }) if !is_forced => self.update_set(place, spec).await,
            Some(_) => {
                self.reach(Branch::RecreatesSet).await;
                self.delete_set(id).await;
                self.create_set(place).await
            }
            // The forced re-creation's result is discarded, and then the set is created again.
            None if is_forced => {
                _ = self.create_set(place).await;
                self.added_hosts.set(self.added_hosts.get() + 1);
                Ok(())
            }
            None => self.create_set(place).await,
        }
    }

    async fn create_set(&self, place: Place<'_>) -> Result<(), Abort> {
        let id = place.host.id;
        self.added_hosts.set(self.added_hosts.get() + 1);
        self.reach(Branch::CreatesSet).await;
        if !self.put_set(id, &place.host.spec).await {
            self.reach(Branch::MeetsDeletedSet).await;
            self.warn(id, "StatefulSet create failed. err: object is being deleted").await;
            return Ok(());
        }
        if self.wait_for_pod(place).await {
            return Ok(());
        }
        if self.policy.config.on_create_failure == OnFailure::Undo {
            self.delete_host(id).await;
        }
        if self.policy.config.on_create_failure == OnFailure::Ignore { Ok(()) } else { Err(Abort) }
    }

    async fn update_set(&self, place: Place<'_>, before: Arc<HostSpec>) -> Result<(), Abort> {
        let id = place.host.id;
        self.reach(Branch::UpdatesSet).await;
        self.put_set(id, &place.host.spec).await;
        if self.wait_for_pod(place).await {
            return Ok(());
        }
        if self.policy.config.on_update_failure == OnFailure::Undo {
            self.put_set(id, &before).await;
            self.io.call(move |site| site.delete_pod(id)).await;
        }
        if self.policy.config.on_update_failure == OnFailure::Ignore { Ok(()) } else { Err(Abort) }
    }

    async fn put_set(&self, id: HostId, spec: &Arc<HostSpec>) -> bool {
        let spec = Arc::clone(spec);
        let wants_pod = !self.spec.is_stopped;
        self.io.call(move |site| site.put_set(id, spec, wants_pod)).await
    }

    /// Each poll takes the `ready` label off the pod.
    async fn wait_for_pod(&self, place: Place<'_>) -> bool {
        let id = place.host.id;
        let template = place.host.spec.pod;
        let tuning = place.cluster.tuning;
        let is_up = move |site: &mut Site| {
            site.set_ready_label(id, false);
            site.slot(id)
                .pod
                .as_ref()
                .is_some_and(|pod| pod.passes_probe && !pod.is_terminating && pod.spec.pod.makes_same_pod(&template))
        };
        let is_done =
            self.spec.is_stopped || !(tuning.waits_for_readiness || tuning.waits_for_startup) || self.poll(is_up).await;
        if !is_done {
            self.reach(Branch::GivesUpOnPod).await;
            self.warn(id, "StatefulSet wait failed: the pod is not ready").await;
        }
        is_done
    }

    pub async fn scale_down(&self, id: HostId) {
        self.io.call(move |site| site.scale_to_zero(id)).await;
        self.poll(move |site| site.slot(id).pod.is_none()).await;
    }

    /// It goes on whether or not the set has gone in time.
    pub async fn delete_set(&self, id: HostId) {
        self.scale_down(id).await;
        self.io.call(move |site| site.delete_set(id)).await;
        self.poll(move |site| site.slot(id).set.is_none()).await;
    }
}
