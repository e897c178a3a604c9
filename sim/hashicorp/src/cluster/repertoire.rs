//! What `explore` may do to a cluster.

use churnsim_scenario::{Repertoire, Size, Target};

use super::{Clusters, Product};
use crate::config::Role;

/// The fewest servers of which one can be spared.
const REDUNDANT: usize = 3;
/// `$host` and `$server` stand for one of the first so many.
const MOST_CHOICES: usize = 12;

pub fn of<P: Product>(system: &Clusters<P>) -> Repertoire {
    let mut targets = Vec::new();
    for cluster in &system.clusters {
        let servers = cluster.initial_hosts().filter(|(role, _)| *role == Role::Server).count();
        let groups = ["$servers", "$followers", "$leader", "$all"];
        let mut shared: Vec<_> = groups.map(|word| (word, word.replace('$', &cluster.prefix))).into();
        shared.push(("$cluster", cluster.prefix.trim_end_matches('.').to_owned()));
        let any = |is_wanted: fn(Role) -> bool| {
            let hosts = cluster.initial_hosts().filter(|(role, _)| is_wanted(*role)).take(MOST_CHOICES);
            hosts.map(|(_, handle)| handle).collect::<Vec<_>>().join("|")
        };
        shared.extend([("$server", any(|role| role == Role::Server)), ("$host", any(|_| true))]);
        for (role, handle) in cluster.initial_hosts() {
            let role = match role {
                Role::Client => "client",
                Role::Server if servers >= REDUNDANT => "server",
                Role::Server => continue,
            };
            targets.push(Target { role, words: [("$node", handle)].into_iter().chain(shared.clone()).collect() });
        }
        targets.push(Target { role: "cluster", words: shared });
    }
    let clients = P::ROLES.contains(&Role::Client).then_some(Size { key: "clients", least: 0 });
    let sizes = clients.into_iter().chain([Size { key: "servers", least: REDUNDANT as u64 }]).collect();
    Repertoire { moves: P::MOVES, targets, sizes }
}
