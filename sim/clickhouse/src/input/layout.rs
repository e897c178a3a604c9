//! A cluster's grid of shards and replicas, which a manifest can spell by counts, by shard or by replica.

use churnsim_scenario::{Node, Result, limits};

use super::list;

/// One host's place in the grid.
pub struct Place<'a> {
    pub replica: String,
    pub host: String,
    /// The parts of the manifest that speak of this host, from the general to the particular.
    pub levels: Vec<&'a Node>,
}

pub struct Shard<'a> {
    pub name: String,
    pub node: Option<&'a Node>,
    pub places: Vec<Place<'a>>,
}

pub struct Layout<'a> {
    pub shards: Vec<Shard<'a>>,
}

/// A count, raised to the length of the list beside it.
fn extent(node: &Node, count: &str, items: &str) -> Result<usize> {
    let count = node.read(count, |count| count.count_in(0..=limits::HOSTS as u32))?.unwrap_or(0);
    Ok(list(node, items)?.len().max(count as usize))
}

fn name_of(node: Option<&Node>) -> Result<Option<String>> {
    Ok(node.and_then(|node| node.get("name")).map(Node::text).transpose()?.map(str::to_owned))
}

impl<'a> Layout<'a> {
    /// `room` is how many more hosts the limit allows.
    pub fn read(cluster: &'a Node, room: usize) -> Result<Self> {
        let layout = cluster.get("layout");
        let by_shard = list(cluster, "layout.shards")?;
        let by_replica = list(cluster, "layout.replicas")?;
        let widest = |own: (&str, &str), across: &[Node]| {
            layout.into_iter().chain(across).try_fold(1, |most, node| Ok(extent(node, own.0, own.1)?.max(most)))
        };
        let (shard_count, replica_count): (usize, usize) =
            (widest(("shardsCount", "shards"), by_replica)?, widest(("replicasCount", "replicas"), by_shard)?);
        let mut shards = Vec::new();
        let mut hosts = 0;
        for index in 0..shard_count {
            let node = by_shard.get(index);
            let name = name_of(node)?.unwrap_or_else(|| index.to_string());
            let own_count =
                node.map(|shard| extent(shard, "replicasCount", "replicas")).transpose()?.filter(|&count| count > 0);
            hosts += own_count.unwrap_or(replica_count);
            if hosts > room {
                return Err(layout.unwrap_or(cluster).error(format!("more than the limit of {} hosts", limits::HOSTS)));
            }
            let place = |replica: usize| {
                let column = by_replica.get(replica);
                let within = |outer: Option<&'a Node>, key, at: usize| list(outer?, key).ok()?.get(at);
                let own = within(node, "replicas", replica).or(within(column, "shards", index));
                let replica = name_of(column)?.unwrap_or_else(|| replica.to_string());
                let host = name_of(own)?;
                Ok(Place {
                    host: host.clone().unwrap_or_else(|| format!("{name}-{replica}")),
                    replica: host.unwrap_or(replica),
                    levels: [column, node, own].into_iter().flatten().collect(),
                })
            };
            let places = (0..own_count.unwrap_or(replica_count)).map(place).collect::<Result<_>>()?;
            shards.push(Shard { name, node, places });
        }
        Ok(Self { shards })
    }
}
