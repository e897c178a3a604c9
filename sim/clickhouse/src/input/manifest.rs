//! A ClickHouseInstallation, normalised.

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::{Digest, Duration};
use churnsim_scenario::{Node, Result, Value, limits, mention};

use super::layout::{Layout, Place};
use super::templates::Templates;
use super::{OperatorConfig, PodTemplate, Tuning, documents, flag, list, read_at, seconds};

const KIND: &str = "ClickHouseInstallation";
const SPEC_KEYS: &str = "taskID stop restart troubleshoot suspend namespaceDomainPattern templating reconcile reconciling \
                         defaults configuration templates useTemplates security";
const CONFIGURATION_KEYS: &str = "zookeeper users profiles quotas settings files clusters";
const CLUSTER_KEYS: &str = "name zookeeper settings files templates schemaPolicy insecure secure secret pdbManaged \
                            pdbMaxUnavailable reconcile layout security";
const FREE_FORM: [&str; 5] = ["settings", "profiles", "annotations", "command", "args"];

pub struct Spec {
    pub name: Arc<str>,
    /// It changes with any change of the spec.
    pub digest: Digest,
    pub is_stopped: bool,
    pub is_suspended: bool,
    pub is_rolling_update: bool,
    pub propagation_wait: Duration,
    /// What goes into the common ConfigMap beside `remote_servers`, and into the users ConfigMap.
    pub common: Arc<HostConfig>,
    pub clusters: Vec<ClusterSpec>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShardPolicy {
    All,
    DistributedTablesOnly,
    None,
}

pub struct ClusterSpec {
    pub name: Arc<str>,
    pub copies_to_replicas: bool,
    pub shard_policy: ShardPolicy,
    pub tuning: Tuning,
    pub shards: Vec<ShardSpec>,
}

pub struct ShardSpec {
    pub name: Arc<str>,
    pub has_internal_replication: bool,
    pub hosts: Vec<Arc<HostSpec>>,
}

pub struct HostSpec {
    pub handle: String,
    pub installation: Arc<str>,
    pub cluster: Arc<str>,
    pub shard: Arc<str>,
    /// The name of its StatefulSet and Service, and the value of the macro `{replica}`.
    pub service: Arc<str>,
    /// What goes into its own ConfigMap.
    pub config: HostConfig,
    pub pod: PodTemplate,
}

/// Settings, by path such as `settings/max_concurrent_queries`. Only a hash of each value is kept.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct HostConfig {
    pub values: BTreeMap<String, Digest>,
    pub loads_async: Option<bool>,
    /// Whether it adds clusters of its own to `remote_servers`.
    pub defines_clusters: bool,
    /// A hash of the `zookeeper` section, and its session timeout.
    pub keeper: Option<(Digest, Duration)>,
}

impl ClusterSpec {
    pub fn hosts(&self) -> impl Iterator<Item = &Arc<HostSpec>> {
        self.shards.iter().flat_map(|shard| &shard.hosts)
    }
}

/// Keeps from all output the values under a manifest's free-form keys, of which the model needs only a hash.
pub fn withhold_free_text(node: &Node) {
    node.list().unwrap_or_default().iter().for_each(withhold_free_text);
    for (key, value) in node.entries().unwrap_or_default() {
        if FREE_FORM.contains(&key.key()) { value.withhold() } else { withhold_free_text(value) }
    }
}

pub(super) fn handle_of(cluster: &str, shard: &str, place: &Place) -> String {
    format!("{cluster}-{shard}-{}", place.replica)
}

/// The section `reconcile`, under either of its names.
pub(super) fn reconcile_of(spec: &Node) -> Option<&Node> {
    spec.get("reconcile").or(spec.get("reconciling"))
}

/// The installation in a file of one or more documents, or inline. A bare `spec` will do.
pub fn load_manifest(node: &Node) -> Result<Node> {
    let mut documents = documents(node)?;
    documents = documents
        .iter()
        .flat_map(|document| list(document, "items").unwrap_or_default())
        .chain(&documents)
        .cloned()
        .collect();
    documents.retain(|document| document.get("kind").map_or(document.get("spec").is_some(), |kind| kind.key() == KIND));
    match documents.len() {
        1 => Ok(documents.remove(0)).inspect(withhold_free_text),
        0 => Err(node
            .error(format!("there is no {KIND} here"))
            .help(format!("a manifest has `kind: {KIND}` and a `spec`"))),
        _ => Err(documents[1].error(format!("a second {KIND}; a scenario runs one"))),
    }
}

impl Spec {
    /// The name of each host's Service and pod, with its handle.
    pub fn node_names(&self) -> impl Iterator<Item = (String, String)> {
        self.hosts().flat_map(|host| {
            [host.service.to_string(), format!("{}-0", host.service)].map(|name| (name, host.handle.clone()))
        })
    }
    pub fn read(manifest: &Node, operator: &OperatorConfig, notes: &mut Vec<String>) -> Result<Self> {
        manifest.fields(["apiVersion", "kind", "metadata", "spec", "status"])?;
        let nothing = Node::new(Value::Null, manifest.span.clone());
        let spec = manifest.get("spec").unwrap_or(&nothing);
        spec.fields(SPEC_KEYS.split_whitespace())?;
        let configuration = spec.get("configuration").unwrap_or(&nothing);
        configuration.fields(CONFIGURATION_KEYS.split_whitespace())?;
        let name: Arc<str> = read_at(manifest, "metadata.name", Node::text)?.unwrap_or("chi").into();
        let reconcile = reconcile_of(spec);
        let tuning = reconcile.map_or(Ok(operator.tuning), |reconcile| operator.tuning.with(reconcile))?;
        let mut common = HostConfig::default();
        common.add(configuration, notes)?;
        let context =
            Context { name: &name, spec, templates: Templates::read(spec)?, keeper: common.keeper.take(), tuning };
        let mut clusters = Vec::<ClusterSpec>::new();
        let mut room = limits::HOSTS;
        let declared = list(configuration, "clusters")?;
        for node in if declared.is_empty() { std::slice::from_ref(&nothing) } else { declared } {
            let cluster = context.cluster(node, room, notes)?;
            if clusters.iter().any(|earlier| earlier.name == cluster.name) {
                return Err(node.error(format!("the cluster {} is declared twice", mention(&cluster.name))));
            }
            room -= cluster.hosts().count();
            clusters.push(cluster);
        }
        let mut handles = std::collections::BTreeSet::new();
        if let Some(twin) = clusters.iter().flat_map(ClusterSpec::hosts).find(|host| !handles.insert(&host.handle)) {
            return Err(configuration.error(format!("two hosts are both {}", mention(&twin.handle))));
        }
        Ok(Self {
            digest: spec.digest(),
            is_stopped: spec.read("stop", flag)?.unwrap_or(false),
            is_suspended: spec.read("suspend", flag)?.unwrap_or(false),
            is_rolling_update: spec
                .get("restart")
                .is_some_and(|restart| restart.key().eq_ignore_ascii_case("RollingUpdate")),
            // The default of 10 s applies only if the whole section is absent.
            propagation_wait: match reconcile {
                Some(reconcile) => reconcile.read("configMapPropagationTimeout", seconds)?.unwrap_or_default(),
                None => Duration::secs(10),
            },
            common: Arc::new(common),
            clusters,
            name: Arc::clone(&name),
        })
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Arc<HostSpec>> {
        self.clusters.iter().flat_map(ClusterSpec::hosts)
    }

    pub fn cluster(&self, name: &str) -> Option<&ClusterSpec> {
        self.clusters.iter().find(|cluster| *cluster.name == *name)
    }
}

/// What the clusters inherit.
struct Context<'a> {
    name: &'a Arc<str>,
    spec: &'a Node,
    templates: Templates<'a>,
    keeper: Option<(Digest, Duration)>,
    tuning: Tuning,
}

impl Context<'_> {
    fn cluster(&self, node: &Node, room: usize, notes: &mut Vec<String>) -> Result<ClusterSpec> {
        node.fields(CLUSTER_KEYS.split_whitespace())?;
        let name: Arc<str> = node.read("name", Node::text)?.unwrap_or("cluster").into();
        let tuning = node.read("reconcile", |reconcile| self.tuning.with(reconcile))?.unwrap_or(self.tuning);
        let mut shards = Vec::new();
        for shard in Layout::read(node, room)?.shards {
            let shard_name: Arc<str> = shard.name.into();
            let hosts = shard.places.iter().map(|place| self.host(node, (&name, &shard_name), place, tuning, notes));
            let hosts: Vec<_> = hosts.collect::<Result<_>>()?;
            let internal = shard.node.and_then(|shard| shard.get("internalReplication")).map(flag).transpose()?;
            shards.push(ShardSpec {
                name: shard_name,
                has_internal_replication: internal.unwrap_or(hosts.len() > 1),
                hosts,
            });
        }
        let shard_policies = [
            ("All", ShardPolicy::All),
            ("DistributedTablesOnly", ShardPolicy::DistributedTablesOnly),
            ("None", ShardPolicy::None),
        ];
        Ok(ClusterSpec {
            name,
            copies_to_replicas: read_at(node, "schemaPolicy.replica", |policy| {
                policy.choice(&[("All", true), ("None", false)])
            })?
            .unwrap_or(true),
            shard_policy: read_at(node, "schemaPolicy.shard", |policy| policy.choice(&shard_policies))?
                .unwrap_or(ShardPolicy::All),
            tuning,
            shards,
        })
    }

    fn host(
        &self,
        node: &Node,
        (cluster, shard): (&Arc<str>, &Arc<str>),
        place: &Place,
        tuning: Tuning,
        notes: &mut Vec<String>,
    ) -> Result<Arc<HostSpec>> {
        let levels: Vec<&Node> = std::iter::once(node).chain(place.levels.iter().copied()).collect();
        let mut config = HostConfig { keeper: self.keeper, ..HostConfig::default() };
        levels.iter().try_for_each(|level| config.add(level, notes))?;
        let levels: Vec<&Node> = self.spec.get("defaults").into_iter().chain(levels).collect();
        Ok(Arc::new(HostSpec {
            handle: handle_of(cluster, shard, place),
            installation: Arc::clone(self.name),
            service: format!("chi-{}-{cluster}-{}", self.name, place.host).into(),
            cluster: Arc::clone(cluster),
            shard: Arc::clone(shard),
            config,
            pod: self.templates.pod(&levels, tuning, notes)?,
        }))
    }
}

impl HostConfig {
    /// Lays the settings of one level of the manifest over these.
    fn add(&mut self, level: &Node, notes: &mut Vec<String>) -> Result<()> {
        let mut note = |text: &str| {
            if !notes.iter().any(|known| known == text) {
                notes.push(text.to_owned());
            }
        };
        for section in ["settings", "profiles", "quotas", "files"] {
            for (key, value) in level.get(section).map_or(Ok(&[][..]), Node::entries)? {
                // As with `kubectl`, null takes a key away.
                if value.is_null() {
                    continue;
                }
                self.values.insert(format!("{section}/{}", key.key()), value.digest());
                let matters =
                    |text: &str| ["remote_servers", "<macros", "macros/"].iter().any(|word| text.contains(word));
                self.defines_clusters |= [key.key(), value.key()].iter().any(|text| text.contains("remote_servers"));
                match section {
                    "settings" if key.key() == "async_load_databases" => self.loads_async = Some(flag(value)?),
                    "settings" if matters(key.key()) => {
                        note("clusters and macros defined under `settings` are not modelled")
                    }
                    "files" if value.is_map() => note("files that come from secrets are not read"),
                    "files" if matters(value.key()) => {
                        note("clusters and macros defined in XML under `files` are not modelled")
                    }
                    _ => {}
                }
            }
        }
        if let Some(keeper) =
            level.get("zookeeper").filter(|keeper| keeper.get("nodes").or(keeper.get("keeper")).is_some())
        {
            let timeout =
                keeper.read("session_timeout_ms", |millis| millis.count_in(1..=86_400_000))?.unwrap_or(30_000);
            self.keeper = Some((keeper.digest(), Duration::millis(timeout.into())));
        }
        Ok(())
    }
}
