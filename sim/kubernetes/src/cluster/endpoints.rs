//! EndpointSlices, and the DNS records that follow them.

use churnsim_engine::Time;

use super::{Cluster, Event, PodId, Runtime, Timer, WorkloadId};
use crate::api::{Application, Service};

/// A pod that has an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Endpoint {
    pub pod: PodId,
    /// Whether it passes its readiness probe.
    pub is_serving: bool,
    pub is_terminating: bool,
    /// See [`Cluster::set_label`].
    pub has_label: bool,
    /// Tells its address from those of other pods in its place.
    sandbox: Time,
}

impl Endpoint {
    /// Whether the Service lists it as ready, and so in DNS.
    pub fn is_ready_in(&self, service: &Service) -> bool {
        service.publishes_unready || self.is_serving && !self.is_terminating
    }
}

/// The addresses that DNS gives for the Service.
fn listed(endpoints: &[Endpoint], service: &Service) -> impl Iterator<Item = (PodId, Time)> {
    endpoints.iter().filter(|endpoint| endpoint.is_ready_in(service)).map(|endpoint| (endpoint.pod, endpoint.sandbox))
}

impl<A: Application> Cluster<A> {
    pub(super) fn sync_endpoints(&mut self, runtime: &mut dyn Runtime<A>, workload: WorkloadId) {
        let services = &self[workload].services;
        if services.is_empty() {
            return;
        }
        let endpoints = self.pods_of(workload).filter(|(_, pod)| pod.has_address).map(|(id, pod)| Endpoint {
            pod: id,
            is_serving: pod.available_at.is_some(),
            is_terminating: pod.is_terminating,
            has_label: pod.has_label,
            sandbox: pod.arrived,
        });
        let endpoints: Vec<Endpoint> = endpoints.collect();
        if endpoints == self[workload].endpoints {
            return;
        }
        let is_listed_alike = |service| listed(&endpoints, service).eq(listed(&self[workload].endpoints, service));
        if !services.iter().all(is_listed_alike) {
            self.publish_later(runtime, workload);
        }
        runtime.tell(Event::Endpoints(workload, endpoints.clone()));
        self[workload].endpoints = endpoints;
    }

    /// The old answer stays in the cache for what is left of its time to live.
    pub(super) fn publish_later(&mut self, runtime: &dyn Runtime<A>, workload: WorkloadId) {
        let cached = self.rng.up_to(self.setup.dns_ttl);
        self.set_timer(runtime.now() + cached, Timer::Publish(workload));
    }

    pub(super) fn publish(&self, runtime: &mut dyn Runtime<A>, id: WorkloadId) {
        let workload = &self[id];
        for service in &workload.services {
            let listed: Vec<PodId> = listed(&workload.endpoints, service).map(|(pod, _)| pod).collect();
            runtime.publish(&service.name, &listed);
            for index in (0..workload.slots.len()).filter(|_| service.names_pods) {
                let pod = listed.iter().find(|pod| pod.index == index);
                let name = format!("{}-{index}.{}", workload.spec.name, service.name);
                runtime.publish(&name, pod.map_or(&[], std::slice::from_ref));
            }
        }
    }
}
