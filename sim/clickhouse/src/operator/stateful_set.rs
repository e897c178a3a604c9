//! Brings a host's StatefulSet to its spec, and waits for its pod.
//!
//! Follows `pkg/controller/common/statefulset/statefulset-reconciler.go`.

use std::sync::Arc;

use churnsim_engine::{Duration, Fact, Key};
use churnsim_kubernetes::api::Spec;
use churnsim_kubernetes::cluster::{Refusal, WorkloadStatus};

use super::claims::Data;
use super::installation::Status;
use super::io::Group::{Apps, Core};
use super::pass::{Halt, Host, Pass, Place, Standing};
use super::release::Switch;
use crate::branch::Branch;
use crate::config::Pods;
use crate::facts;
use crate::input::OnFailure;

/// A poll gives up sooner on an object that is not there.
const MISSING_TIMEOUT: Duration = Duration::secs(30);

/// The StatefulSet as the operator finds it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Same,
    Different,
    Missing,
}

/// What a StatefulSet is written for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    /// The spec. The operator waits for the pod, and counts the host in the status.
    Spec,
    /// A restart. It does neither.
    ScaleDown,
}

impl Pass {
    fn replicas(&self, aim: Aim) -> usize {
        usize::from(aim == Aim::Spec && !self.spec.is_stopped)
    }

    pub async fn find_set(&self, host: &Host, replicas: usize) -> Found {
        let wanted = Arc::clone(&host.spec);
        self.io
            .request(Apps, 1, move |api| {
                let Some(set) = api.cluster.find(&wanted.handle).filter(|&set| api.cluster.status(set).is_some())
                else {
                    return Found::Missing;
                };
                let is_same = api.cluster.spec(set).is_ok_and(|spec| {
                    spec.template.revision == wanted.pod.template.revision
                        && spec.fixed_fields == wanted.pod.claim_templates
                        && spec.replicas == replicas
                });
                if is_same { Found::Same } else { Found::Different }
            })
            .await
    }

    /// Its spec, unless it is being deleted, and its status.
    async fn read_set(&self, host: &Host) -> Option<(Option<Spec<Pods>>, WorkloadStatus)> {
        let handle = Arc::clone(&host.spec.handle);
        let read = self.io.request(Apps, 1, move |api| {
            let set = api.cluster.find(&handle)?;
            Some((api.cluster.spec(set).ok().cloned(), api.cluster.status(set)?))
        });
        read.await
    }

    pub async fn reconcile_set(&self, place: Place<'_>, data: Data) -> Result<(), Halt> {
        let host = place.host;
        let found = self.find_set(host, self.replicas(Aim::Spec)).await;
        if found != Found::Missing && host.ancestor.is_none() {
            self.io.reach(Branch::AdoptsSet);
        }
        if found != Found::Missing || host.ancestor.is_some() {
            host.standing.set(Standing::Known);
        }
        match (found, data) {
            _ if self.is_cancelled() => Ok(()),
            // Even after a loss of data.
            (Found::Same, _) => {
                self.write_status(Status::InProgress).await;
                Ok(())
            }
            (_, Data::Intact) => self.update_set(place, Aim::Spec).await,
            // The result of a forced re-creation is discarded. One that was missing is then created a second time.
            (_, Data::Lost) => {
                _ = self.recreate_set(place, Aim::Spec).await;
                if found == Found::Missing {
                    self.io.event().await;
                    self.count_added_host().await;
                }
                Ok(())
            }
        }
    }

    pub async fn scale_down(&self, place: Place<'_>) {
        if self.find_set(place.host, 0).await != Found::Same && !self.is_cancelled() {
            _ = self.update_set(place, Aim::ScaleDown).await;
        }
    }

    /// One that is not ready, or whose update the API server refuses, is made again.
    async fn update_set(&self, place: Place<'_>, aim: Aim) -> Result<(), Halt> {
        let host = place.host;
        let current = self.read_set(host).await;
        self.io.event().await;
        self.wait_for_propagation().await;
        if self.is_cancelled() {
            return Ok(());
        }
        if let Some((Some(before), WorkloadStatus { is_ready: true, .. })) = &current
            && self.write_set(host, host.spec.stateful_set(self.replicas(aim)), "updated").await.is_ok()
        {
            self.io.reach(Branch::UpdatesSet);
            if aim == Aim::Spec && !self.wait_for_pod(place).await {
                return self.on_update_failure(host, before).await;
            }
            if aim == Aim::Spec {
                self.write_status(Status::InProgress).await;
            }
            self.io.event().await;
            return Ok(());
        }
        if current.is_some() {
            self.policy.allows(place.cluster.tuning.on_refused_update)?;
        }
        self.io.event().await;
        self.recreate_set(place, aim).await
    }

    async fn on_update_failure(&self, host: &Host, before: &Spec<Pods>) -> Result<(), Halt> {
        let policy = self.policy.config.on_update_failure;
        if policy == OnFailure::Undo {
            _ = self.write_set(host, before.clone(), "rolled back").await;
            let handle = Arc::clone(&host.spec.handle);
            self.io
                .request(Core, 1, move |api| api.place(&handle).map(|pod| api.cluster.delete_pod(api.runtime, pod)))
                .await;
        }
        if policy == OnFailure::Ignore { Ok(()) } else { Err(Halt::Abort) }
    }

    /// It goes on whether or not the old one has gone in time.
    async fn recreate_set(&self, place: Place<'_>, aim: Aim) -> Result<(), Halt> {
        let host = place.host;
        if let Some((spec, _)) = self.read_set(host).await {
            self.io.reach(Branch::RecreatesSet);
            if let Some(spec) = spec {
                _ = self.write_set(host, Spec { replicas: 0, ..spec }, "updated").await;
            }
            self.wait_until_ready(host).await;
            self.delete_set(host.id, &host.spec.handle).await;
        }
        self.reconcile_claims(host).await;
        self.create_set(place, aim).await
    }

    async fn create_set(&self, place: Place<'_>, aim: Aim) -> Result<(), Halt> {
        let host = place.host;
        self.io.event().await;
        self.io.reach(Branch::CreatesSet);
        let handle = Arc::clone(&host.spec.handle);
        let is_taken = self.io.request(Apps, 0, move |api| api.set(&handle).is_some()).await;
        let outcome = if is_taken {
            self.io.reach(Branch::MeetsDeletedSet);
            self.io.warn(host.id, || format!("StatefulSet create failed. err: {}", Refusal::BeingDeleted));
            if self.policy.has(Switch::AbortOnFailedCreate) { Err(Halt::Abort) } else { Ok(()) }
        } else {
            _ = self.write_set(host, host.spec.stateful_set(self.replicas(aim)), "created").await;
            if aim == Aim::ScaleDown || self.wait_for_pod(place).await {
                Ok(())
            } else {
                self.on_create_failure(host).await
            }
        };
        if aim == Aim::Spec {
            self.count_added_host().await;
        }
        self.io.event().await;
        outcome
    }

    async fn count_added_host(&self) {
        self.added_hosts.set(self.added_hosts.get() + 1);
        self.write_status(Status::InProgress).await;
    }

    async fn on_create_failure(&self, host: &Host) -> Result<(), Halt> {
        let policy = self.policy.config.on_create_failure;
        if policy == OnFailure::Undo {
            self.delete_objects(host).await;
        }
        if policy == OnFailure::Ignore { Ok(()) } else { Err(Halt::Abort) }
    }

    async fn write_set(&self, host: &Host, spec: Spec<Pods>, verb: &str) -> Result<(), Refusal> {
        let replicas = spec.replicas;
        self.io.request(Apps, 1, move |api| api.cluster.apply(api.runtime, spec)).await?;
        self.io.log(Some(host.id), || format!("StatefulSet is {verb}, with replicas={replicas}"));
        self.io.fact(host.id, || {
            let text = if replicas == 0 {
                "has its StatefulSet scaled to zero".to_owned()
            } else {
                format!("has its StatefulSet {verb}")
            };
            Fact::detail(text)
                .writes([Key::kept(host.id, facts::SET), Key::kept(host.id, facts::POD)])
                .reads([Key::shared(facts::PASS)])
        });
        Ok(())
    }

    async fn wait_for_pod(&self, place: Place<'_>) -> bool {
        let host = place.host;
        let tuning = place.cluster.tuning;
        let has_started = async || {
            let handle = Arc::clone(&host.spec.handle);
            let pod = self.io.request(Core, 1, move |api| api.pod(&handle)).await;
            self.set_ready_mark(host, false).await;
            self.spec.is_stopped || pod.is_some_and(|pod| pod.has_started)
        };
        let is_up = (!tuning.waits_for_startup
            || self.poll_set(host, |set| set.is_reconciled).await && self.poll(has_started).await)
            && (!tuning.waits_for_readiness || self.wait_until_ready(host).await);
        if !is_up {
            self.io.reach(Branch::GivesUpOnPod);
            self.io.warn(host.id, || "StatefulSet wait failed: the pod is not ready".to_owned());
        }
        is_up
    }

    async fn wait_until_ready(&self, host: &Host) -> bool {
        self.poll_set(host, |set| set.is_reconciled).await && self.poll_set(host, |set| set.is_ready).await
    }

    /// Each look takes the `ready` label off the pod.
    async fn poll_set(&self, host: &Host, is_done: fn(WorkloadStatus) -> bool) -> bool {
        let gives_up = self.io.now() + MISSING_TIMEOUT;
        let is_missing = std::cell::Cell::new(false);
        let has_ended = self.poll(async || {
            let handle = Arc::clone(&host.spec.handle);
            let Some(set) = self.io.request(Apps, 1, move |api| api.set(&handle)).await else {
                is_missing.set(self.io.now() >= gives_up);
                return is_missing.get();
            };
            self.set_ready_mark(host, false).await;
            is_done(set)
        });
        has_ended.await && !is_missing.get()
    }
}
