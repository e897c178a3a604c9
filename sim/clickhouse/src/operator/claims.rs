//! A host's claims: whether they are all there, and their labels.

use std::sync::Arc;

use churnsim_kubernetes::api::Provisioner;
use churnsim_kubernetes::cluster::PodId;

use super::io::Group::Core;
use super::pass::{Host, Pass};

/// What the operator makes of a host's claims.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    Intact,
    /// Any claim that is missing counts, even that of a new host or of a disk that is being added.
    Lost,
}

impl Pass {
    /// Labels each claim with its reclaim policy, and makes those that the operator provisions.
    pub async fn reconcile_claims(&self, host: &Host) -> Data {
        let has_data = self.record.borrow().with_tables.contains(&host.id);
        let mut data = Data::Intact;
        for claim in host.spec.pod.claims.iter().take_while(|_| !self.is_cancelled()) {
            let spec = Arc::clone(&host.spec);
            let name = Arc::clone(&claim.name);
            let found = self.io.request(Core, 1, move |api| {
                let pod = PodId { workload: api.cluster.reserve(api.runtime, &spec.stateful_set(1)), index: 0 };
                (pod, api.cluster.claims(pod).iter().any(|claim| claim.name == name))
            });
            let (pod, exists) = found.await;
            let is_own = claim.provisioner == Provisioner::Client;
            if !exists && (has_data || !is_own) {
                data = Data::Lost;
            }
            if exists || is_own {
                let claim = claim.clone();
                self.io
                    .request(Core, 2, move |api| {
                        if is_own || api.cluster.claims(pod).iter().any(|known| known.name == claim.name) {
                            api.cluster.ensure_claim(api.runtime, pod, &claim.name).is_retained = claim.is_retained;
                        }
                    })
                    .await;
            }
        }
        data
    }
}
