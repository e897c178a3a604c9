//! What `explore` may do to an installation.

use churnsim_scenario::{Repertoire, Target};

use crate::input::Spec;

/// Steps on nodes are for a scenario that describes its cluster.
pub fn of(spec: &Spec, has_nodes: bool) -> Repertoire {
    let mut targets = Vec::new();
    for cluster in &spec.clusters {
        let Some(hosts) = cluster.shards.first().map(|shard| &shard.hosts) else { continue };
        let Some(first) = hosts.first() else { continue };
        let words = vec![
            ("$cluster", cluster.name.to_string()),
            ("$first", first.handle.to_string()),
            ("$next", format!("{}-0-{}", cluster.name, hosts.len())),
            ("$replicas", hosts.len().to_string()),
            ("$more_replicas", (hosts.len() + 1).to_string()),
            ("$more_shards", (cluster.shards.len() + 1).to_string()),
        ];
        // A move that adds `$next` for good retires the `growth`, and leaves the `cluster` to the others.
        targets.extend(["cluster", "growth"].map(|role| Target { role, words: words.clone() }));
        for shard in &cluster.shards {
            let roles: &[&str] = match shard.hosts.len() {
                1 => &["host"],
                _ if has_nodes => &["host", "replica", "node"],
                _ => &["host", "replica"],
            };
            for host in &shard.hosts {
                targets
                    .extend(roles.iter().map(|role| Target { role, words: vec![("$node", host.handle.to_string())] }));
            }
        }
    }
    Repertoire { moves: include_str!("moves.yaml"), targets, sizes: Vec::new() }
}
