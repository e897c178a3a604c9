//! Reads the `kubernetes` block beside a system that a chart deploys.

use std::sync::Arc;

use churnsim_scenario::{Deployment, Node, Result, Value, limits};

use super::Kubernetes;
use crate::manifests::{Objects, Release};
use crate::platform::ClusterSpec;
use crate::{Hosted, Role};

pub fn read<S: Hosted>(root: &Node, notes: &mut Vec<String>) -> Result<Deployment<S>> {
    let own_block = root.need(S::KEY)?;
    let block = root.need("kubernetes")?;
    let cluster = ClusterSpec::read(root, notes)?;
    block.need("version").map_err(|error| error.help("controllers depend on it: add `version: 1.34`"))?;
    let objects = match block.get("manifests") {
        Some(manifests) => Objects::load(manifests)?,
        None => Objects::parse("the default manifests", S::default_manifests(own_block)?)?,
    };
    // The default chart's clients are as many as the block says. Those of a user's own run on every node.
    let clients = own_block.get("clients").filter(|_| block.get("manifests").is_none());
    let clients =
        clients.map(|count| count.count_in(0..=limits::HOSTS as u32)).transpose()?.map(|count| count as usize);
    let replicas = replicas_of::<S>(&objects).max(root.get("steps").map_or(0, most_replicas::<S>));
    if cluster.nodes.zip(clients).is_some_and(|(nodes, clients)| clients > nodes) {
        return Err(block.need("nodes")?.error("there are fewer nodes than clients, and each needs its own"));
    }
    let nodes = cluster.nodes_for(replicas).max(clients.unwrap_or(0));
    let client_nodes = clients.filter(|&clients| clients > 0).unwrap_or(nodes);
    let release = Release::read(&objects, client_nodes, block.get("manifests").unwrap_or(block))?;
    let system = S::read_in_pods(own_block, &release, notes)?;
    Ok((system, Arc::new(Kubernetes { cluster, nodes, client_nodes, objects, release })))
}

fn as_count(node: Option<&Node>) -> usize {
    node.and_then(|count| count.count_in(0..=limits::HOSTS as u32).ok()).unwrap_or(0) as usize
}

fn replicas_of<S: Hosted>(objects: &Objects) -> usize {
    let set = objects.workload::<S>(Role::Server).ok().flatten();
    set.map_or(0, |set| as_count(set.at("spec.replicas")).max(1))
}

/// The most servers that any `scale` or `apply` in the tree asks for. Its faults are reported when its steps are read.
fn most_replicas<S: Hosted>(steps: &Node) -> usize {
    let of_entry = |(key, value): &(Node, Node)| match key.key() {
        "scale" => as_count(Some(value.get("replicas").unwrap_or(value))),
        "apply" if value.is_map() => as_count(value.at("spec.replicas")),
        "apply" => Objects::load(value).map_or(0, |objects| replicas_of::<S>(&objects)),
        _ => most_replicas::<S>(value),
    };
    match &steps.value {
        Value::List(items) => items.iter().map(most_replicas::<S>).max().unwrap_or(0),
        Value::Map(entries) => entries.iter().map(of_entry).max().unwrap_or(0),
        Value::Null | Value::Scalar(_) => 0,
    }
}
