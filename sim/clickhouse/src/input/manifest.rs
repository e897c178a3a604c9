//! A ClickHouseInstallation, normalised.

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::{Digest, Duration};
use churnsim_kubernetes::api::{self, Amount, Bound, Budget, Management, Retention, Selector, Update};
use churnsim_scenario::{Node, Result, Value, limits, mention};

use super::layout::{Layout, Place};
use super::templates::{Inherited, PodSpec, Templates};
use super::{OperatorConfig, Remarks, Tuning, crd, flag, list, name_of, read_at, seconds};
use crate::config::{KeeperConfig, Pods, Settings};
use crate::sql::Name;

pub struct Spec {
    pub name: Name,
    /// It changes with any change of the spec.
    pub digest: Digest,
    /// The same, apart from `suspend`.
    pub intent: Digest,
    pub is_stopped: bool,
    pub is_suspended: bool,
    pub is_rolling_update: bool,
    /// Whether any claim template has `reclaimPolicy: Retain`.
    pub retains_any_claim: bool,
    /// `cleanup.unknownObjects.pvc: Retain`.
    pub keeps_unknown_claims: bool,
    pub propagation_wait: Duration,
    /// What goes into the common ConfigMap beside `remote_servers`.
    pub common: Arc<Settings>,
    pub clusters: Vec<ClusterSpec>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShardPolicy {
    All,
    DistributedTablesOnly,
    None,
}

pub struct ClusterSpec {
    pub name: Name,
    pub copies_to_replicas: bool,
    pub shard_policy: ShardPolicy,
    pub tuning: Tuning,
    pub budget: Option<Budget>,
    pub shards: Vec<ShardSpec>,
}

pub struct ShardSpec {
    pub has_internal_replication: bool,
    pub hosts: Vec<Arc<HostSpec>>,
}

pub struct HostSpec {
    pub handle: Name,
    pub cluster: Name,
    pub shard: Name,
    /// The name of its StatefulSet and Service, and the value of the macro `{replica}`.
    pub service: Name,
    /// What goes into its own ConfigMap.
    pub config: Arc<Settings>,
    pub pod: PodSpec,
}

impl ClusterSpec {
    pub fn hosts(&self) -> impl Iterator<Item = &Arc<HostSpec>> {
        self.shards.iter().flat_map(|shard| &shard.hosts)
    }
}

impl HostSpec {
    /// Its StatefulSet, which has its handle as its name.
    pub fn stateful_set(&self, replicas: usize) -> api::Spec<Pods> {
        api::Spec {
            name: Arc::clone(&self.handle),
            management: Management::OrderedReady,
            replicas,
            template: Arc::clone(&self.pod.template),
            update: Update::Rolling { partition: 0, max_unavailable: Amount::Count(1) },
            min_ready: Duration::ZERO,
            retention: Retention::default(),
            fixed_fields: self.pod.claim_templates,
        }
    }
}

pub(super) fn handle_of(cluster: &str, shard: &str, place: &Place) -> String {
    format!("{cluster}-{shard}-{}", place.replica)
}

impl Spec {
    pub fn read(manifest: &Node, operator: &OperatorConfig, remarks: &mut Remarks) -> Result<Self> {
        crd::check_installation(manifest)?;
        let nothing = Node::new(Value::Null, manifest.span.clone());
        let spec = manifest.get("spec").unwrap_or(&nothing);
        let configuration = spec.get("configuration").unwrap_or(&nothing);
        let reconcile = spec.get("reconcile").or(spec.get("reconciling"));
        let mut common = Settings { has_hidden_files: spec.get("useTemplates").is_some(), ..Settings::default() };
        common.add(configuration, remarks)?;
        let mut context = Context {
            name: name_of(manifest).into(),
            spec,
            templates: Templates::read(spec)?,
            keeper: common.keeper.take(),
            common: &common,
            tuning: reconcile.map_or(Ok(operator.tuning), |reconcile| operator.tuning.with(reconcile))?,
            hosts: 0,
            remarks,
        };
        let mut clusters = Vec::<ClusterSpec>::new();
        let declared = list(configuration, "clusters")?;
        for node in if declared.is_empty() { std::slice::from_ref(&nothing) } else { declared } {
            let cluster = context.cluster(node)?;
            if clusters.iter().any(|earlier| earlier.name == cluster.name) {
                return Err(node.error(format!("the cluster {} is declared twice", mention(&cluster.name))));
            }
            clusters.push(cluster);
        }
        let mut handles = BTreeSet::new();
        if let Some(twin) = clusters.iter().flat_map(ClusterSpec::hosts).find(|host| !handles.insert(&host.handle)) {
            return Err(configuration.error(format!("two hosts are both {}", mention(&twin.handle))));
        }
        let mut intent = spec.clone();
        intent.remove("suspend");
        let claims_policy = reconcile.and_then(|reconcile| reconcile.at("cleanup.unknownObjects.pvc"));
        Ok(Self {
            digest: spec.digest(),
            intent: intent.digest(),
            is_stopped: spec.read("stop", flag)?.unwrap_or(false),
            is_suspended: spec.read("suspend", flag)?.unwrap_or(false),
            is_rolling_update: spec
                .get("restart")
                .is_some_and(|restart| restart.key().eq_ignore_ascii_case("RollingUpdate")),
            retains_any_claim: context.templates.retains_any()?,
            keeps_unknown_claims: claims_policy
                .map_or(Ok(false), |it| it.choice(&[("Retain", true), ("Delete", false)]))?,
            // The default of 10 s applies only if the whole section is absent.
            propagation_wait: match reconcile {
                Some(reconcile) => reconcile.read("configMapPropagationTimeout", seconds)?.unwrap_or_default(),
                None => Duration::secs(10),
            },
            name: context.name,
            common: Arc::new(common),
            clusters,
        })
    }

    /// The name of each host's Service and pod, with its handle.
    pub fn node_names(&self) -> impl Iterator<Item = (String, String)> {
        self.hosts().flat_map(|host| {
            [host.service.to_string(), format!("{}-0", host.service)].map(|name| (name, host.handle.to_string()))
        })
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Arc<HostSpec>> {
        self.clusters.iter().flat_map(ClusterSpec::hosts)
    }

    pub fn cluster(&self, name: &str) -> Option<&ClusterSpec> {
        self.clusters.iter().find(|cluster| *cluster.name == *name)
    }

    /// The common settings, and each host's own.
    pub fn settings(&self) -> impl Iterator<Item = &Settings> {
        std::iter::once(&*self.common).chain(self.hosts().map(|host| &*host.config))
    }

    /// The database of a connection that names none, on the first host.
    pub fn default_database(&self) -> &str {
        let own = self.hosts().next().and_then(|host| host.config.default_database.as_deref());
        own.or(self.common.default_database.as_deref()).unwrap_or("default")
    }
}

/// What the clusters inherit.
struct Context<'a> {
    name: Name,
    spec: &'a Node,
    templates: Templates<'a>,
    common: &'a Settings,
    keeper: Option<Arc<KeeperConfig>>,
    tuning: Tuning,
    /// How many have been read.
    hosts: usize,
    remarks: &'a mut Remarks,
}

impl Context<'_> {
    fn cluster(&mut self, node: &Node) -> Result<ClusterSpec> {
        let name: Name = node.read("name", Node::text)?.unwrap_or("cluster").into();
        if name.len() > 15 || name.contains(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-') {
            return Err(node
                .need("name")?
                .error("the CRD takes only up to 15 letters, digits and `-` as a cluster's name"));
        }
        let tuning = node.read("reconcile", |reconcile| self.tuning.with(reconcile))?.unwrap_or(self.tuning);
        let mut shards = Vec::new();
        for shard in Layout::read(node, limits::HOSTS - self.hosts)?.shards {
            let shard_name: Name = shard.name.into();
            let hosts = shard.places.iter().map(|place| self.host(node, [&name, &shard_name], place, tuning));
            let hosts: Vec<_> = hosts.collect::<Result<_>>()?;
            let internal = shard.node.and_then(|shard| shard.get("internalReplication")).map(flag).transpose()?;
            shards.push(ShardSpec { has_internal_replication: internal.unwrap_or(hosts.len() > 1), hosts });
        }
        let shard_policies = [
            ("All", ShardPolicy::All),
            ("DistributedTablesOnly", ShardPolicy::DistributedTablesOnly),
            ("None", ShardPolicy::None),
        ];
        let max_unavailable = node.read("pdbMaxUnavailable", |count| count.count_in(0..=65_535))?.unwrap_or(1);
        let budget = Budget {
            among: Selector(Digest::of(&name)),
            bound: Bound::MaxUnavailable(Amount::Count(max_unavailable as usize)),
            lets_unready_go: false,
        };
        Ok(ClusterSpec {
            name,
            copies_to_replicas: read_at(node, "schemaPolicy.replica", |policy| {
                policy.choice(&[("All", true), ("None", false)])
            })?
            .unwrap_or(true),
            shard_policy: read_at(node, "schemaPolicy.shard", |policy| policy.choice(&shard_policies))?
                .unwrap_or(ShardPolicy::All),
            tuning,
            budget: node.read("pdbManaged", flag)?.unwrap_or(true).then_some(budget),
            shards,
        })
    }

    fn host(
        &mut self,
        node: &Node,
        [cluster, shard]: [&Name; 2],
        place: &Place,
        tuning: Tuning,
    ) -> Result<Arc<HostSpec>> {
        let handle: Name = handle_of(cluster, shard, place).into();
        let service: Name = format!("chi-{}-{cluster}-{}", self.name, place.host).into();
        let levels: Vec<&Node> = std::iter::once(node).chain(place.levels.iter().copied()).collect();
        let macros = [
            ("installation", Arc::clone(&self.name)),
            ("all-sharded-shard", self.hosts.to_string().into()),
            ("cluster", Arc::clone(cluster)),
            ("shard", Arc::clone(shard)),
            ("replica", Arc::clone(&service)),
        ];
        self.hosts += 1;
        let macros = macros.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let mut config = Settings { keeper: self.keeper.clone(), macros, ..Settings::default() };
        levels.iter().try_for_each(|level| config.add(level, self.remarks))?;
        let levels: Vec<&Node> = self.spec.get("defaults").into_iter().chain(levels).collect();
        let default_database = config.default_database.as_ref().or(self.common.default_database.as_ref());
        let inherited = Inherited {
            handle: &handle,
            position: [cluster, shard, &place.replica],
            tuning,
            default_database: default_database.map_or("default", |name| name),
        };
        Ok(Arc::new(HostSpec {
            pod: self.templates.pod(&levels, &inherited, self.remarks)?,
            handle,
            service,
            cluster: Arc::clone(cluster),
            shard: Arc::clone(shard),
            config: Arc::new(config),
        }))
    }
}
