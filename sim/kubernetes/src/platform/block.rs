//! Reads the `kubernetes` block.

use std::sync::Arc;

use churnsim_scenario::keys::names;
use churnsim_scenario::{Block, Deployment, Field, Kind, Node, Result, Value, limits};

use super::Kubernetes;
use crate::cluster::{Gate, Setup, Volumes};
use crate::manifests::{Objects, Release};
use crate::{Hosted, Role};

/// The minor numbers of the releases that are modelled.
const OLDEST: u32 = 21;
const NEWEST: u32 = 37;
const GATE: &str = "MaxUnavailableStatefulSet";
const GATES: &[Field] =
    &[Field::optional(GATE, Kind::Flag, "Whether a rollout waits for all pods (default: by version)")];

pub const BLOCK: Block = Block {
    doc: "Run the system in pods",
    keys: &[
        Field::required("version", Kind::Text, "The release of Kubernetes, from 1.21. Required"),
        Field::optional("nodes", Kind::Count, "How many nodes: n1, n2, ... (default: one more than the most servers)"),
        Field::optional("manifests", Kind::MapOrPath, "Rendered manifests (default: as the official chart's)"),
        Field::optional(
            "pod_ips",
            Kind::Choice(&["fresh", "reuse"]),
            "Whether a pod can get a used address (default fresh)",
        ),
        Field::optional(
            "volumes",
            Kind::Choice(&["zonal", "local", "anywhere"]),
            "Where a volume can be used (default zonal)",
        ),
        Field::optional(
            "start_up",
            Kind::Duration,
            "From a pod's scheduling until its container runs (default 1s..4s)",
        ),
        Field::optional("dns_ttl", Kind::Text, "How long DNS may give an old answer (default 5s)"),
        Field::optional("feature_gates", Kind::Map(GATES), "Gates that differ from the release's defaults"),
    ],
    starter: Some(include_str!("starter.yaml")),
    reference: || {
        vec![(
            churnsim_scenario::Topic::Settings,
            crate::manifests::SETTINGS.iter().map(|group| group.definition()).collect(),
        )]
    },
    ..Block::OPEN
};

/// Which address a new pod gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addresses {
    Fresh,
    Reused,
}

pub fn read<S: Hosted>(root: &Node, notes: &mut Vec<String>) -> Result<Deployment<S>> {
    let own_block = root.need(S::KEY)?;
    let block = root.need("kubernetes")?;
    block.entries().map_err(|error| error.help("write `kubernetes: { version: 1.34 }`"))?;
    block.fields(names(BLOCK.keys))?;
    let version = block.need("version").map_err(|error| error.help("controllers depend on it: add `version: 1.34`"))?;
    let mut setup = read_setup(block, version, notes)?;
    setup.zones = root.read("zones", |zones| zones.count_in(1..=limits::HOSTS as u32))?.unwrap_or(1) as usize;
    let objects = match block.get("manifests") {
        Some(manifests) => Objects::load(manifests)?,
        None => Objects::parse("the default manifests", S::default_manifests(own_block)?)?,
    };
    // The default chart's clients are as many as the block says. Those of a user's own run on every node.
    let clients = own_block.get("clients").filter(|_| block.get("manifests").is_none());
    let clients =
        clients.map(|count| count.count_in(0..=limits::HOSTS as u32)).transpose()?.map(|count| count as usize);
    let replicas = replicas_of::<S>(&objects).max(root.get("steps").map_or(0, most_replicas::<S>));
    setup.nodes = match block.read("nodes", |nodes| nodes.count_in(1..=limits::HOSTS as u32))? {
        Some(nodes) if clients.is_some_and(|clients| clients > nodes as usize) => {
            return Err(block.need("nodes")?.error("there are fewer nodes than clients, and each needs its own"));
        }
        Some(nodes) => nodes as usize,
        None => (replicas + 1).max(clients.unwrap_or(0)).max(setup.zones),
    };
    let client_nodes = clients.filter(|&clients| clients > 0).unwrap_or(setup.nodes);
    let release = Release::read(&objects, client_nodes, block.get("manifests").unwrap_or(block))?;
    let choices = [("fresh", Addresses::Fresh), ("reuse", Addresses::Reused)];
    let addresses = block.read("pod_ips", |word| word.choice(&choices))?.unwrap_or(Addresses::Fresh);
    let system = S::read_in_pods(own_block, &release, notes)?;
    let version = numbers_of(version).to_owned();
    Ok((system, Arc::new(Kubernetes { version, setup, addresses, client_nodes, objects, release })))
}

/// `1.34.3`, of `v1.34.3-gke.100`.
fn numbers_of(version: &Node) -> &str {
    version.key().trim().trim_start_matches('v').split(['-', '+']).next().unwrap_or_default()
}

fn read_setup(block: &Node, version: &Node, notes: &mut Vec<String>) -> Result<Setup> {
    let numbers = numbers_of(version);
    let gate = block.read("feature_gates", |gates| gates.fields([GATE]).and_then(|_| gates.read(GATE, Node::flag)))?;
    let (minor, patch) =
        match numbers.split('.').map(str::parse).collect::<std::result::Result<Vec<u32>, _>>().as_deref() {
            Ok([1, 35]) if gate.flatten().is_none() => {
                return Err(version
                    .error("rollouts differ between 1.35.3 and 1.35.4")
                    .help("give the patch number too"));
            }
            Ok(&[1, minor @ (OLDEST..)]) => (minor, 0),
            Ok(&[1, minor @ (OLDEST..), patch]) => (minor, patch),
            _ => return Err(version.expected(&format!("a release of Kubernetes from 1.{OLDEST}, such as 1.34"))),
        };
    notes.extend(
        (minor > NEWEST).then(|| format!("Kubernetes 1.{minor} is newer than is known, so modelled as 1.{NEWEST}")),
    );
    let mut setup = Setup::of_release(minor, patch);
    setup.max_unavailable_gate = match (gate.flatten(), setup.max_unavailable_gate) {
        (Some(false), _) => Gate::Off,
        (Some(true), Gate::Off) => Gate::On,
        (_, by_release) => by_release,
    };
    let volumes = [("zonal", Volumes::Zonal), ("local", Volumes::Local), ("anywhere", Volumes::Anywhere)];
    setup.volumes = block.read("volumes", |word| word.choice(&volumes))?.unwrap_or(setup.volumes);
    setup.start_up = block.read("start_up", Node::duration_range)?.unwrap_or(setup.start_up);
    setup.dns_ttl = block.read("dns_ttl", Node::duration)?.unwrap_or(setup.dns_ttl);
    Ok(setup)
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
