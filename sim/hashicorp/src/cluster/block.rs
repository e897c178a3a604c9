//! What the reader and the verdict need to know of a product's block.

use churnsim_scenario::{Caveat, Definition, Group, Harm, Input, Membership, Presentation, SettingGroup, Topic};

use super::{Cluster, Clusters, Product};
use crate::config::Config;

/// The sections of the reference on a product's settings and releases.
pub fn reference<P: Product>() -> Vec<(Topic, Vec<Definition>)> {
    [(Topic::Settings, P::Config::reference())].into_iter().chain(P::RELEASES.reference::<P::Behaviour>()).collect()
}

impl<P: Product> Input for Clusters<P> {
    fn settings(&self) -> &'static [SettingGroup] {
        P::Config::UNREAD
    }

    fn caveats(&self) -> Vec<Caveat> {
        self.clusters.iter().flat_map(Cluster::caveats).collect()
    }

    fn vacuous_invariants(&self) -> Vec<(&'static str, &'static str)> {
        Vec::from_iter((self.clusters.len() == 1).then_some(("clusters_isolated", "there is only one cluster")))
    }

    fn membership(&self, group: Group, handle: &str) -> Membership {
        self.place_of(handle)
            .map_or(Membership::Never, |(cluster, role)| self.groups[group.0].1.membership(cluster, role))
    }

    fn begins_as_found(&self) -> bool {
        self.clusters.iter().any(|cluster| !cluster.found.is_empty())
    }

    fn node_names(&self) -> Vec<(String, String)> {
        let configs = self.clusters.iter().flat_map(|cluster| &cluster.node_configs);
        let configured = configs.filter_map(|(handle, layer)| Some((layer.node().name?, handle.clone())));
        let found = self.clusters.iter().flat_map(|cluster| &cluster.found);
        configured.chain(found.filter_map(|host| Some((host.name.clone()?, host.handle.clone())))).collect()
    }
}

impl<P: Product> Presentation for Clusters<P> {
    fn summary(&self) -> Option<String> {
        Some(self.clusters.iter().map(Cluster::summary).collect::<Vec<_>>().join("; "))
    }

    fn evidence(&self) -> Option<String> {
        let mut evidence: Vec<String> =
            self.clusters.iter().map(|cluster| P::RELEASES.evidence(cluster.version)).collect();
        evidence.dedup();
        Some(evidence.join("; "))
    }

    fn harms(&self) -> &'static [(&'static str, Harm)] {
        super::invariants::HARMS
    }

    fn agreed(&self) -> &'static [&'static str] {
        P::AGREED
    }
}
