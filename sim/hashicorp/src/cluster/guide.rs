//! What `fix` and `runbook` know of a cluster.

use std::collections::BTreeSet;

use churnsim_engine::{HostId, Power};
use churnsim_scenario::{Detail, Given, Guide};

use super::{Absence, Clusters, Product, View, World};
use crate::config::Role;
use crate::release::{Behaviour, Version};

pub fn of<P: Product>(system: &Clusters<P>) -> Guide {
    let mut guide = Guide::common();
    guide.remedies.extend([include_str!("remedies.yaml"), P::REMEDIES]);
    guide.commands.push(include_str!("commands.yaml"));
    guide.commands.extend(P::COMMANDS);
    guide.words.push(("product", P::KEY.to_owned()));
    guide.words.extend(P::words(system.clusters[0].config(Role::Server)));
    for cluster in &system.clusters {
        let configured = cluster
            .node_configs
            .iter()
            .map(|(handle, layer)| (handle, [layer.node().name, layer.node().address.map(|ip| ip.to_string()), None]));
        let found = cluster.found.iter().map(|it| (&it.handle, [it.name.clone(), it.address.clone(), it.id.clone()]));
        for (handle, texts) in configured.chain(found) {
            let known = [Detail::Name, Detail::Address, Detail::Id].into_iter().zip(texts);
            guide
                .given
                .extend(known.filter_map(|(detail, text)| Some(Given { handle: handle.clone(), detail, text: text? })));
        }
    }
    let changes = P::Behaviour::SWITCHES.iter().flat_map(|it| it.backports.iter().copied().chain([it.since]));
    let is_later = |version: &Version| (system.clusters[0].version < *version) && *version <= P::RELEASES.newest;
    let later = BTreeSet::from_iter(changes.filter(is_later));
    guide.later_releases = Some(("version", later.iter().map(Version::to_string).collect()));
    guide
}

pub fn standing<P: Product>(world: &World<P>, host: HostId) -> Vec<&'static str> {
    let view = View::of(world);
    let power = view.hosts()[host].power;
    let is_server = view.fleet.is_server(host);
    let committed = view.past.committed(view.cluster(host));
    let entry = committed.and_then(|it| it.server(view.server_id(host))).filter(|_| is_server);
    let is_running = power == Power::Running;
    let has_moved = entry.is_some_and(|entry| view.ip_of(entry) != view.hosts()[host].identity.ip);
    let words = [
        ("servers", is_server && (power != Power::Destroyed || world.has_platform())),
        ("contacts", is_running && entry.is_some() && view.absence(host).is_none()),
        ("survivors", is_running && entry.is_some()),
        ("newcomers", is_running && is_server && entry.is_none()),
        ("moved", is_running && has_moved),
        ("sealed", view.absence(host) == Some(Absence::Sealed)),
        ("stopped", power == Power::Stopped),
        ("gone", power == Power::Destroyed),
        ("dead_peers", !is_running && entry.is_some()),
    ];
    words.into_iter().filter(|(_, is_so)| *is_so).map(|(word, _)| word).collect()
}
