//! The state that invariants rest on, for `--why`.

use churnsim_engine::{HostId, Key};

use super::setup::ClusterId;
use super::view::{Obstacle, View};
use crate::facts::{LEADER, LOOKUP, PEERS, PROCESS, SERVERS, entry};

pub fn grounds(view: View, obstacle: Obstacle) -> Vec<Key> {
    match obstacle {
        Obstacle::NotRunning(host) => vec![Key::steps_on(host)],
        Obstacle::NoServers(host) => vec![Key::of(host, SERVERS), Key::of(host, PROCESS)],
        Obstacle::NoLeader(host) | Obstacle::NoQuorum(host) => leaderless(view, view.fleet[host].cluster),
        Obstacle::NotInLookup(host, ip) => vec![Key::of(host, entry(LOOKUP, ip)), Key::of(host, LEADER)],
        Obstacle::Unreachable(host, ip) => vec![Key::of(host, entry("member", ip)), Key::steps_at(ip), Key::network()],
    }
}

pub fn leaderless(view: View, cluster: ClusterId) -> Vec<Key> {
    let servers = view.fleet.servers(cluster).iter().flat_map(|&host| [Key::of(host, LEADER), Key::steps_on(host)]);
    servers.chain([Key::shared(PEERS), Key::network()]).collect()
}

/// What `viewer` lists of `host`.
pub fn member_key(view: View, viewer: HostId, host: HostId) -> Key {
    let hosts = view.sim.hosts();
    Key::of(viewer, entry("member", hosts.text(hosts[host].started_as.name)))
}
