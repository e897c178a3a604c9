//! What an operator can do to the cluster, and the API server's refusals.

use std::sync::Arc;

use churnsim_engine::{Duration, Time};

use super::nodes::{Condition, LEASE_PERIOD};
use super::objects::Workload;
use super::{Cluster, Container, Event, NodeEvent, NodeId, PodEvent, PodId, Runtime, Why, WorkloadId};
use crate::api::{Application, Bound, Budget, Management, Service, Spec};

/// Why a command fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Refusal {
    #[display("it is not found")]
    NotFound,
    #[display("429 (Cannot evict pod as it would violate the pod's disruption budget.)")]
    Budget,
    #[display("the API server forbids a change of its selector, service name, pod management or claim templates")]
    FixedField,
    #[display("object is being deleted")]
    BeingDeleted,
    #[display("it is not lost")]
    NotLost,
}

/// When a deleted workload's own object goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Propagation {
    /// At once, as with `kubectl`.
    Background,
    /// After its pods.
    Foreground,
}

type Answer = Result<(), Refusal>;

impl<A: Application> Cluster<A> {
    /// The workload of that name, whether or not it has been deleted.
    pub fn find(&self, name: &str) -> Option<WorkloadId> {
        self.names.get(name).copied()
    }

    /// The spec of a workload that is there.
    pub fn spec(&self, id: WorkloadId) -> Result<&Spec<A>, Refusal> {
        self.workloads.get(id.0).filter(|it| it.deletion.is_none()).map(|it| &it.spec).ok_or(Refusal::NotFound)
    }

    /// The workload with the spec's name. One that is new counts as deleted, but can have claims and Services.
    pub fn reserve(&mut self, runtime: &mut dyn Runtime<A>, spec: &Spec<A>) -> WorkloadId {
        self.find(&spec.name).unwrap_or_else(|| {
            let id = WorkloadId(self.workloads.len());
            runtime.tell(Event::Created(id, Arc::clone(&spec.name)));
            self.names.insert(Arc::clone(&spec.name), id);
            self.workloads.push(Workload::reserved(spec.clone()));
            id
        })
    }

    /// Creates or changes the workload with the spec's name.
    pub fn apply(&mut self, runtime: &mut dyn Runtime<A>, spec: Spec<A>) -> Result<WorkloadId, Refusal> {
        let id = self.reserve(runtime, &spec);
        if self.status(id).is_some_and(|status| status.is_terminating) {
            return Err(Refusal::BeingDeleted);
        }
        let workload = &mut self[id];
        if workload.deletion.is_none() && workload.spec.fixed_fields != spec.fixed_fields {
            return Err(Refusal::FixedField);
        }
        workload.slots.resize_with(workload.slots.len().max(spec.replicas), Default::default);
        workload.spec = spec;
        if workload.deletion.take().is_some() {
            workload.restarts = 0;
            workload.current = workload.latest();
        }
        self.tell_existence(runtime, id);
        self.announce(runtime, Event::Applied(id));
        Ok(id)
    }

    pub fn services(&self, id: WorkloadId) -> &[Service] {
        &self[id].services
    }

    pub fn set_budget(&mut self, id: WorkloadId, budget: Option<Budget>) {
        self[id].budget = budget;
    }

    pub fn set_services(&mut self, runtime: &mut dyn Runtime<A>, id: WorkloadId, services: Vec<Service>) {
        self[id].services = services;
        self.publish(runtime, id);
    }

    pub fn scale(&mut self, runtime: &mut dyn Runtime<A>, id: WorkloadId, replicas: usize) -> Answer {
        self.apply(runtime, Spec { replicas, ..self.spec(id)?.clone() }).map(drop)
    }

    pub fn rollout_restart(&mut self, runtime: &mut dyn Runtime<A>, id: WorkloadId) -> Answer {
        self.spec(id)?;
        self[id].restarts += 1;
        self.announce(runtime, Event::Applied(id));
        Ok(())
    }

    /// The garbage collector deletes its pods.
    pub fn delete_workload(&mut self, runtime: &mut dyn Runtime<A>, id: WorkloadId, how: Propagation) -> Answer {
        let deletes_claims = self.spec(id)?.retention.deletes_with_set;
        self[id].deletion = Some(how);
        self[id].slots.iter_mut().flat_map(|slot| &mut slot.pod).for_each(|pod| pod.is_orphan = true);
        for index in (0..self[id].slots.len()).filter(|_| deletes_claims) {
            self.mark_claims_deleted(runtime, PodId { workload: id, index }, |_| true);
        }
        self.tell_existence(runtime, id);
        self.announce(runtime, Event::Applied(id));
        Ok(())
    }

    pub fn delete_pod(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) -> Answer {
        self.pod(id).ok_or(Refusal::NotFound)?;
        self.mark_deleted(runtime, id, Why::Deleted);
        Ok(())
    }

    /// The pod's process is killed at once.
    pub fn force_delete_pod(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) -> Answer {
        self.pod(id).ok_or(Refusal::NotFound)?;
        self.remove_pod(runtime, id, PodEvent::Gone);
        Ok(())
    }

    /// Deletes the place's claim of that name, or else all of its claims.
    pub fn delete_claims(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, name: Option<&str>) -> Answer {
        let is_any = self.mark_claims_deleted(runtime, id, |claim| name.is_none_or(|name| *claim.name == *name));
        if is_any { Ok(()) } else { Err(Refusal::NotFound) }
    }

    /// Puts on or takes off the label by which a controller lets a pod into its Service. Each pod is born with it. A
    /// change makes the kubelet sync the pod at once.
    pub fn set_label(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, has_label: bool) -> Answer {
        self.pod(id).ok_or(Refusal::NotFound)?;
        if std::mem::replace(&mut self[id].has_label, has_label) != has_label {
            self.announce(runtime, Event::Pod(id, PodEvent::Labelled(has_label)));
            if self[id].mounts.are_filled() {
                self.sync_mounts(runtime, id);
            }
        }
        Ok(())
    }

    pub fn evict(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) -> Answer {
        let pod = self.pod(id).ok_or(Refusal::NotFound)?;
        let is_guarded = pod.has_address && !pod.is_terminating;
        if let Some(budget) = self[id.workload].budget.filter(|_| is_guarded) {
            let selected =
                || self.workload_ids().filter(|&it| self[it].budget.is_some_and(|own| own.among == budget.among));
            let wanted = selected().flat_map(|workload| self.wanted(workload)).count();
            let desired = match budget.bound {
                Bound::MaxUnavailable(amount) => wanted.saturating_sub(amount.of(wanted)),
                Bound::MinAvailable(amount) => amount.of(wanted),
            };
            let healthy =
                selected().flat_map(|workload| self.pods_of(workload)).filter(|(_, pod)| pod.is_healthy()).count();
            let is_harmless = !pod.is_healthy() && (budget.lets_unready_go || healthy >= desired && desired > 0);
            if healthy <= desired && !is_harmless {
                return Err(Refusal::Budget);
            }
        }
        self.mark_deleted(runtime, id, Why::Evicted);
        Ok(())
    }

    /// The pods that `kubectl drain --ignore-daemonsets` evicts from the node.
    pub fn drainable(&self, node: NodeId) -> Vec<PodId> {
        let mut pods = self.pods_on(node);
        pods.retain(|pod| self[pod.workload].spec.management != Management::Daemon);
        pods
    }

    /// One round of a drain. Returns whether no eviction was refused.
    pub fn evict_from(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> bool {
        self.drainable(node).into_iter().filter(|&pod| self.evict(runtime, pod).is_err()).count() == 0
    }

    pub fn cordon(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> Answer {
        self.set_cordon(runtime, node, true)
    }

    pub fn uncordon(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> Answer {
        self.set_cordon(runtime, node, false)
    }

    fn set_cordon(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId, is_cordoned: bool) -> Answer {
        self.need(node)?;
        if std::mem::replace(&mut self.nodes[node.0].is_cordoned, is_cordoned) != is_cordoned {
            let event = if is_cordoned { NodeEvent::Cordoned } else { NodeEvent::Uncordoned };
            self.announce(runtime, Event::Node(node, event));
        }
        Ok(())
    }

    /// The machine loses power, at a random time between two renewals of its lease.
    pub fn lose_node(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> Answer {
        let lease_age = self.rng.up_to(LEASE_PERIOD);
        self.lose_node_with_lease(runtime, node, lease_age)
    }

    /// The same, that long after a renewal.
    pub fn lose_node_with_lease(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId, age: Duration) -> Answer {
        self.need(node)?;
        if self.is_lost(node) {
            return Ok(());
        }
        let renewal = Time::ZERO + (runtime.now() - (Time::ZERO + age));
        self.nodes[node.0].silent_since = Some(renewal);
        self.announce(runtime, Event::Node(node, NodeEvent::Lost));
        for id in self.pods_on(node) {
            self.set_container(id, Container::Absent);
            if self[id].has_address {
                runtime.detach(id);
            }
        }
        Ok(())
    }

    /// The machine boots. Its pods get new containers, at new addresses.
    pub fn return_node(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> Answer {
        self.need(node)?;
        let state = &mut self.nodes[node.0];
        state.silent_since.take().ok_or(Refusal::NotLost)?;
        state.condition = Condition::Ready;
        state.out_of_service_since = None;
        self.announce(runtime, Event::Node(node, NodeEvent::Returned));
        for id in self.pods_on(node) {
            self[id].has_address = false;
            self.set_ready(runtime, id, false);
        }
        Ok(())
    }

    /// The taint `node.kubernetes.io/out-of-service:NoExecute`, which is only for a node that is known to be off.
    pub fn mark_out_of_service(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> Answer {
        self.need(node)?;
        self.nodes[node.0].silent_since.ok_or(Refusal::NotLost)?;
        self.nodes[node.0].out_of_service_since = Some(runtime.now());
        self.announce(runtime, Event::Node(node, NodeEvent::OutOfService));
        self.pods_on(node).into_iter().for_each(|id| self.mark_deleted(runtime, id, Why::Tainted));
        Ok(())
    }

    /// The Node object goes, and the machine with it.
    pub fn delete_node(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) -> Answer {
        self.lose_node(runtime, node)?;
        self.nodes[node.0].condition = Condition::Deleted(runtime.now());
        self.workload_ids().for_each(|workload| self.tell_existence(runtime, workload));
        self.announce(runtime, Event::Node(node, NodeEvent::Deleted));
        Ok(())
    }

    fn need(&self, node: NodeId) -> Answer {
        if self.is_deleted(node) { Err(Refusal::NotFound) } else { Ok(()) }
    }
}
