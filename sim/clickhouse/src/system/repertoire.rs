//! What `explore` may do to an installation.

use churnsim_scenario::{Repertoire, Target};

use super::ClickHouse;

pub fn of(system: &ClickHouse) -> Repertoire {
    let mut targets = Vec::new();
    for cluster in &system.spec.clusters {
        let Some(hosts) = cluster.shards.first().map(|shard| &shard.hosts) else { continue };
        let Some(first) = hosts.first() else { continue };
        let words = vec![
            ("$cluster", cluster.name.to_string()),
            ("$first", first.handle.clone()),
            ("$next", format!("{}-0-{}", cluster.name, hosts.len())),
            ("$replicas", hosts.len().to_string()),
            ("$more_replicas", (hosts.len() + 1).to_string()),
            ("$more_shards", (cluster.shards.len() + 1).to_string()),
        ];
        // A move that adds `$next` for good retires the `growth`, and leaves the `cluster` to the others.
        targets.extend(["cluster", "growth"].map(|role| Target { role, words: words.clone() }));
        for shard in &cluster.shards {
            let roles: &[&str] = if shard.hosts.len() > 1 { &["host", "replica"] } else { &["host"] };
            for host in &shard.hosts {
                targets.extend(roles.iter().map(|role| Target { role, words: vec![("$node", host.handle.clone())] }));
            }
        }
    }
    Repertoire { moves: include_str!("moves.yaml"), targets, sizes: Vec::new() }
}
