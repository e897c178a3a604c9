//! What the operator gives a server: its container, its probes and its three ConfigMaps.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use churnsim_engine::{Digest, Duration, HostId, Hosts, Ip};
use churnsim_kubernetes::api::Application;

use crate::sql::{Command, Name};

/// The names of the ConfigMaps that all hosts share. A host's own has its handle as its name.
pub const COMMON_MAP: &str = "common-configd";
pub const USERS_MAP: &str = "common-usersd";
/// The clusters that the operator defines beside the declared ones.
pub const GENERATED_CLUSTERS: [&str; 3] = ["all-clusters", "all-replicated", "all-sharded"];

/// The pods of an installation.
pub struct Pods;

impl Application for Pods {
    type Program = Container;
    type Check = Check;
    type Config = ConfigMap;
}

/// A release of the operator or of ClickHouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

pub struct Container {
    /// `None` for a tag such as `latest`.
    pub version: Option<Version>,
    /// The claim under the data directory. Without one, the data lasts as long as the pod.
    pub data_claim: Option<Name>,
    /// The other claims on which tables may have parts.
    pub disks: Vec<Name>,
}

/// What a probe asks.
pub enum Check {
    /// `/ping`, or just a connection.
    Ping,
    ReplicasStatus,
    Queries(Vec<Command>),
}

#[derive(PartialEq)]
pub enum ConfigMap {
    Common(Arc<Common>),
    /// The address from which the operator's user is admitted.
    Users(Ip),
    Host(Arc<Settings>),
}

/// One version of each of a pod's ConfigMaps.
#[derive(Clone)]
pub struct Files {
    pub common: Arc<Common>,
    pub operator_ip: Ip,
    pub own: Arc<Settings>,
}

#[derive(PartialEq)]
pub struct Common {
    /// `remote_servers`.
    pub clusters: Vec<Cluster>,
    pub settings: Arc<Settings>,
}

#[derive(PartialEq)]
pub struct Cluster {
    pub name: Name,
    pub shards: Vec<Shard>,
}

#[derive(Clone, PartialEq)]
pub struct Shard {
    pub replicas: Vec<HostId>,
    pub has_internal_replication: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Settings {
    /// By path, such as `settings/max_concurrent_queries`. Only a hash of each value is kept.
    pub values: BTreeMap<String, Digest>,
    pub macros: BTreeMap<Name, Name>,
    pub loads_async: Option<bool>,
    pub default_database: Option<Name>,
    /// Whether it adds clusters of its own to `remote_servers`.
    pub defines_clusters: bool,
    /// Whether it has a `storage_configuration`.
    pub defines_disks: bool,
    /// Whether a file that it takes from a Secret may define anything.
    pub has_hidden_files: bool,
    pub keeper: Option<Arc<KeeperConfig>>,
}

/// The `zookeeper` section.
#[derive(PartialEq, Eq)]
pub struct KeeperConfig {
    pub digest: Digest,
    /// The first label of each node's name, so that `keeper` and `keeper.db.svc` are the same.
    pub nodes: Vec<Name>,
    pub root: Name,
    pub session_timeout: Duration,
}

impl Files {
    /// The maps are in the order in which a pod's template names them.
    pub fn of(maps: &[&ConfigMap]) -> Self {
        let [ConfigMap::Common(common), ConfigMap::Users(operator_ip), ConfigMap::Host(own)] = maps else {
            unreachable!("every template names these three");
        };
        Self { common: Arc::clone(common), operator_ip: *operator_ip, own: Arc::clone(own) }
    }

    /// The host's own settings, and then the common ones.
    pub fn layers(&self) -> [&Settings; 2] {
        [&self.own, &self.common.settings]
    }

    pub fn macro_value(&self, name: &str) -> Option<&Name> {
        self.layers().into_iter().find_map(|layer| layer.macros.get(name))
    }

    pub fn has_setting(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.layers().iter().flat_map(|layer| layer.values.keys()).any(|path| matches(path))
    }
}

impl Cluster {
    pub fn hosts(&self) -> impl Iterator<Item = HostId> {
        self.shards.iter().flat_map(|shard| shard.replicas.iter().copied())
    }

    fn describe(&self, hosts: &Hosts) -> String {
        let shard = |shard: &Shard| Vec::from_iter(shard.replicas.iter().map(|&host| hosts.handle(host))).join(" ");
        match self.hosts().count() {
            ..=6 => format!("{} = [{}]", self.name, Vec::from_iter(self.shards.iter().map(shard)).join(" | ")),
            count => format!("{} = {count} hosts", self.name),
        }
    }
}

impl Common {
    /// The declared clusters in a few words.
    pub fn describe(&self, hosts: &Hosts) -> String {
        let declared = self.clusters.iter().filter(|cluster| !GENERATED_CLUSTERS.contains(&&*cluster.name));
        let listed: Vec<String> = declared.map(|cluster| cluster.describe(hosts)).collect();
        if listed.is_empty() { "no cluster".to_owned() } else { listed.join(", ") }
    }
}

impl KeeperConfig {
    /// Whether both lead to the same ensemble.
    pub fn shares_node(&self, other: &Self) -> bool {
        self.nodes.iter().any(|node| other.nodes.contains(node))
    }
}
