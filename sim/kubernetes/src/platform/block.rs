//! Reads the `kubernetes` block.

use churnsim_scenario::keys::names;
use churnsim_scenario::{Block, Field, Kind, Node, Result, limits};

use crate::cluster::{Gate, Setup, Volumes};

/// The release on which the controllers were recorded.
const RECORDED: u32 = 34;
/// The minor numbers of the releases that are modelled.
const OLDEST: u32 = 21;
const NEWEST: u32 = 37;
const GATE: &str = "MaxUnavailableStatefulSet";
const GATES: &[Field] =
    &[Field::optional(GATE, Kind::Flag, "Whether a rollout waits for all pods (default: by version)")];

/// The `kubernetes` block.
pub const BLOCK: Block = Block {
    doc: "Run the system in pods",
    keys: &[
        Field::optional(
            "version",
            Kind::Text,
            "The release of Kubernetes, from 1.21. Required, except beside `clickhouse`",
        ),
        Field::optional("nodes", Kind::Count, "How many nodes: n1, n2, ... (default: one more than the most servers)"),
        Field::optional(
            "manifests",
            Kind::MapOrPath,
            "Rendered manifests (default: as the official chart's). Not beside `clickhouse`",
        ),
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

/// A cluster, as its block describes it.
pub struct ClusterSpec {
    /// Such as `1.34`.
    pub version: String,
    /// The count of nodes, if the block gives one.
    pub nodes: Option<usize>,
    pub(super) setup: Setup,
    pub(super) addresses: Addresses,
}

impl ClusterSpec {
    /// Reads all but the manifests from a variant's tree. Without a version, it is the one that was recorded.
    pub fn read(root: &Node, notes: &mut Vec<String>) -> Result<Self> {
        let mut spec = Self {
            version: format!("1.{RECORDED}"),
            nodes: None,
            setup: Setup::of_release(RECORDED, 0),
            addresses: Addresses::Fresh,
        };
        if let Some(block) = root.get("kubernetes") {
            block.entries().map_err(|error| error.help("write `kubernetes: { version: 1.34 }`"))?;
            block.fields(names(BLOCK.keys))?;
            spec.version = block.get("version").map_or(spec.version, |version| numbers_of(version).to_owned());
            spec.nodes = block.read("nodes", count)?;
            spec.setup = read_setup(block, &spec.version, notes)?;
            let choices = [("fresh", Addresses::Fresh), ("reuse", Addresses::Reused)];
            spec.addresses = block.read("pod_ips", |word| word.choice(&choices))?.unwrap_or(spec.addresses);
        }
        spec.setup.zones = root.read("zones", count)?.unwrap_or(1);
        Ok(spec)
    }

    /// How many nodes it has, if a run can come to have so many pods. One is spare, and each zone has one.
    pub fn nodes_for(&self, pods: usize) -> usize {
        self.nodes.unwrap_or((pods + 1).max(self.setup.zones))
    }
}

fn count(node: &Node) -> Result<usize> {
    Ok(node.count_in(1..=limits::HOSTS as u32)? as usize)
}

/// `1.34.3`, of `v1.34.3-gke.100`.
fn numbers_of(version: &Node) -> &str {
    version.key().trim().trim_start_matches('v').split(['-', '+']).next().unwrap_or_default()
}

fn read_setup(block: &Node, numbers: &str, notes: &mut Vec<String>) -> Result<Setup> {
    let version = block.get("version").unwrap_or(block);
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
