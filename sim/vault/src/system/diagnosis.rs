//! Why a node is not in its cluster, and whether it is in another.

use churnsim_engine::{HostId, Key, Protocol};
use churnsim_hashicorp::cause_keys::PROCESS;
use churnsim_hashicorp::cluster::invariants::within;
use churnsim_hashicorp::cluster::{Absence, Cause, ClusterId, Reason, World};
use churnsim_scenario::{Findings, Invariant};

use super::View;
use crate::Vault;
use crate::node::{CLUSTER_PORT, Node};

pub const CLUSTERS_ISOLATED: Invariant<Vault> =
    within(0, "clusters_isolated", "No node is a Raft peer in another declared cluster", clusters_isolated);

#[derive(derive_more::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Breach<'a> {
    #[display("{_0} has joined the cluster of {_1}")]
    Stranger(&'a str, &'a str),
}

fn clusters_isolated(world: &World<Node>, findings: &mut Findings) {
    let view = View::of(world);
    for leader in view.all_servers().filter(|server| server.is_leader) {
        let peers = leader
            .configuration
            .servers()
            .iter()
            .filter_map(|&peer| view.peer_of(leader, peer).filter(|it| it.id == peer.id));
        for stranger in peers.filter(|peer| view.cluster(peer.host) != view.cluster(leader.host)) {
            findings.report(stranger.host, || {
                Reason::of(Breach::Stranger(view.handle(stranger.host), view.handle(leader.host)))
            });
            findings.because(|| [Key::of(stranger.host, PROCESS)]);
        }
    }
}

pub fn why_no_cluster(view: View, cluster: ClusterId) -> String {
    let is_sealed = |host: &&HostId| view.absence(**host) == Some(Absence::Sealed);
    match view.fleet.servers(cluster).iter().find(is_sealed) {
        Some(&host) => format!("{} is still sealed", view.label(host)),
        None => "none has been initialised (`init`)".to_owned(),
    }
}

pub fn why_apart(view: View, host: HostId, leader: HostId) -> Option<Cause> {
    let [own, of_leader] = [host, leader].map(|host| view.raft(host));
    let [one, two] = [host, leader].map(|host| view.label(host));
    let entry = of_leader?.configuration.server(view.server_id(host));
    let is_foreign = own?.model.zip(of_leader?.model).is_some_and(|(own, other)| !own.trusts(other));
    let has_twin = view.all_servers().find(|other| other.host != host && other.id == view.server_id(host));
    Some(if is_foreign {
        Cause::InitialisedApart(one, two)
    } else if let Some(twin) = has_twin {
        Cause::SameId(one, view.label(twin.host))
    } else if !view.hosts()[host].is_bound() {
        Cause::AddressChanged(one)
    } else if entry.is_some_and(|entry| view.ip_of(entry) != view.hosts()[host].started_as.ip) {
        let health = view.model(leader).and_then(|active| active.autopilot.healthy_since(view.server_id(host)));
        if health.is_some() { Cause::FalselyHealthy(one) } else { Cause::AddressUnknown(one) }
    } else if !view.network().answers(host, leader, Protocol::Tcp, CLUSTER_PORT) {
        Cause::NetworkFault(one, two)
    } else {
        return None;
    })
}
