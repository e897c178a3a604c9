//! EndpointSlices, and the DNS records that follow them.

use super::{Cluster, Event, PodId, Runtime, Timer, WorkloadId};
use crate::api::{Application, Service};

/// A pod that has an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Endpoint {
    pub pod: PodId,
    /// Whether it passes its readiness probe.
    pub is_serving: bool,
    pub is_terminating: bool,
    /// Tells its address from those of other pods in its place.
    sandbox: churnsim_engine::Time,
}

impl Endpoint {
    /// Whether the Service lists it as ready, and so in DNS.
    pub fn is_ready_in(&self, service: &Service) -> bool {
        service.publishes_unready || self.is_serving && !self.is_terminating
    }
}

impl<A: Application> Cluster<A> {
    pub(super) fn sync_endpoints(&mut self, runtime: &mut impl Runtime<A>) {
        for workload in self.workload_ids() {
            if self[workload].services.is_empty() {
                continue;
            }
            let endpoints = self.pods_of(workload).filter(|(_, pod)| pod.has_address).map(|(id, pod)| Endpoint {
                pod: id,
                is_serving: pod.available_at.is_some(),
                is_terminating: pod.is_terminating,
                sandbox: pod.arrived,
            });
            let endpoints: Vec<Endpoint> = endpoints.collect();
            if endpoints != self[workload].endpoints {
                runtime.tell(Event::Endpoints(workload, endpoints.clone()));
                self[workload].endpoints = endpoints;
                self.publish_later(runtime, workload);
            }
        }
    }

    /// The old answer stays in the cache for what is left of its time to live.
    pub(super) fn publish_later(&mut self, runtime: &impl Runtime<A>, workload: WorkloadId) {
        let cached = self.rng.up_to(self.setup.dns_ttl);
        self.set_timer(runtime.now() + cached, Timer::Publish(workload));
    }

    pub(super) fn publish(&self, runtime: &mut impl Runtime<A>, id: WorkloadId) {
        let workload = &self[id];
        for service in &workload.services {
            let listed = workload.endpoints.iter().filter(|endpoint| endpoint.is_ready_in(service));
            let listed: Vec<PodId> = listed.map(|endpoint| endpoint.pod).collect();
            runtime.publish(&service.name, &listed);
            for index in (0..workload.slots.len()).filter(|_| service.names_pods) {
                let pod = listed.iter().find(|pod| pod.index == index);
                let name = format!("{}-{index}.{}", workload.spec.name, service.name);
                runtime.publish(&name, pod.map_or(&[], std::slice::from_ref));
            }
        }
    }
}
