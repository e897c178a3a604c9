//! A manifest's fields, sorted by what the model makes of them.
//!
//! A field has one path at whichever level it stands: `settings`, `zookeeper` and `reconcile` of the installation, a
//! cluster, a shard or a replica. A host's pod template is `pod`, its server's container `container`, and the volume
//! claim templates are `claims`.

use std::collections::BTreeMap;
use std::rc::Rc;

use churnsim_scenario::Support::{Decisive, Fixed, Harmless, Lacking, Modelled};
use churnsim_scenario::{Caveat, Node, Result, SettingGroup, Settings, Value, limits};

use super::layout::Layout;
use super::list;
use super::manifest::handle_of;
use super::server_settings::read_keeper;
use super::templates::Templates;
use crate::config::Version;

pub const USERS: &str = "users";
pub const COLUMNS: &str = "columns";
pub const MUTATIONS: &str = "mutations";
pub const SESSION_SETTINGS: &str = "session_settings";
pub const BACKGROUND_WORK: &str = "background_work";
pub const PROBES: &str = "probes";
pub const SCHEDULING: &str = "scheduling";
pub const ZOOKEEPER: &str = "zookeeper";
pub const UPGRADE_PATH: &str = "upgrade_path";
const KEEPER_NODES: &str = "zookeeper.nodes.";
const IMAGES: &str = "images";
const RAW_XML: &str = "raw_xml";
/// The model reads these only from the operator's own config.
const OPERATOR_ONLY: &str = "operator_only";

/// The first group that has a path takes it.
pub const GROUPS: &[SettingGroup] = &[
    SettingGroup::new(
        "useTemplates",
        Decisive,
        "the templates can set anything, so merge them into the manifest",
        "useTemplates",
    ),
    SettingGroup::new("troubleshoot", Decisive, "pods would stay up without a server", "troubleshoot=false|0|disabled"),
    SettingGroup::new(
        "data_path",
        Decisive,
        "the data is taken to lie in `/var/lib/clickhouse`",
        "settings.path=/var/lib/clickhouse|/var/lib/clickhouse/",
    ),
    SettingGroup::new(
        "insert_modes",
        Decisive,
        "inserts and reads would need other replicas than they do by default",
        "profiles.*insert_quorum profiles.*distributed_foreground_insert profiles.*insert_distributed_sync \
         profiles.*skip_unavailable_shards",
    ),
    SettingGroup::new(
        "reconcile_waits",
        Decisive,
        "the operator is taken to wait and clean up as it does by default",
        "reconcile.policy=unspecified|wait reconcile.host.hooks reconcile.hooks reconcile.cluster.hooks reconcile.host.wait.exclude=true|1|enabled \
         reconcile.host.wait.queries=true|1|enabled \
         reconcile.host.wait.replicas.delay=10 reconcile.cleanup.unknownObjects.statefulSet=Delete",
    ),
    SettingGroup::new(
        OPERATOR_ONLY,
        Decisive,
        "the model reads these only under `operator_config`",
        "reconcile.statefulSet.create reconcile.statefulSet.update reconcile.host.wait.replicas",
    ),
    SettingGroup::new(
        "recovery",
        Lacking,
        "no pass is started for a pod that stays unready, and objects that failed are kept",
        "reconcile.recovery.*.completed.onPodNotReady=none reconcile.cleanup.reconcileFailedObjects",
    ),
    SettingGroup::new(
        "keeper",
        Lacking,
        "a `keeper` reference is taken to be the one modelled Keeper",
        "zookeeper.keeper reconcile.coordination.keeper.onKeeperResourceUpdate=none",
    ),
    SettingGroup::new(
        "installation",
        Modelled,
        "Beside the clusters' layouts and the settings named in `setting_since`",
        "taskID stop restart suspend schemaPolicy internalReplication settings.async_load_databases \
         zookeeper.session_timeout_ms templates.podTemplate storageManagement.reclaimPolicy claims.*.reclaimPolicy \
         reconcile.configMapPropagationTimeout reconcile.runtime reconcile.host.wait.probes reconcile.host.drop \
         reconcile.cleanup.unknownObjects.pvc pod.name pod.spec.terminationGracePeriodSeconds container.name \
         container.image container.*Probe.exec container.*Probe.httpGet.path container.*Probe.*.port \
         container.*Probe.initialDelaySeconds container.*Probe.periodSeconds container.*Probe.*Threshold \
         settings.macros claims.*.name claims.*.provisioner storageManagement templates.*olumeClaimTemplate \
         zookeeper.root pdbManaged pdbMaxUnavailable reconcile.statefulSet.recreate reconcile.recovery",
    ),
    SettingGroup::new(
        "listeners",
        Fixed,
        "Where a server answers, and where a probe asks",
        "settings.max_connections settings.prometheus.port settings.prometheus/port \
         container.*Probe.httpGet.host container.*Probe.httpGet.scheme",
    ),
    SettingGroup::new(
        "tuning",
        Harmless,
        "Sizes, limits and logs. The restarts that a change brings are modelled, and load is not",
        "settings.max_server_memory_* settings.max_concurrent_*queries settings.max_*_size_to_drop settings.max_open_files \
         settings.max_*thread_pool_* settings.max_*_for_server settings.max_*_num_to_warn settings.max_keep_alive_requests \
         settings.*_cache_size settings.*_cache_policy settings.query_cache settings.*pool_size settings.background_* settings.keep_alive_timeout \
         settings.logger settings.*_log settings.merge_tree settings.compression settings.prometheus \
         settings.display_name settings.display_secrets_in_show_and_select profiles.*max_* profiles.*log_* \
         profiles.*pool* profiles.*cache* container.resources container.imagePullPolicy container.*Probe.httpGet \
         container.*Probe.tcpSocket container.*Probe.timeoutSeconds pod.metadata \
         pod.generateName weight claims.*.metadata claims.*.spec",
    ),
    SettingGroup::new("unused", Harmless, "The operator reads it, and never acts on it", "reconcile.host.wait.include"),
    SettingGroup::new("settings", Fixed, "All other server settings", "settings"),
    SettingGroup::new("files", Fixed, "Raw config files", "files"),
    SettingGroup::new(
        USERS,
        Fixed,
        "Who may connect and do what, and statements that take any of that away",
        "users profiles quotas secret secure insecure security",
    ),
    SettingGroup::new(
        ZOOKEEPER,
        Fixed,
        "A change to Keeper's own ensemble, or to some of the nodes or the ports that the servers use",
        "zookeeper",
    ),
    SettingGroup::new("volumes", Fixed, "Volumes that are no claims", "container.volumeMounts pod.spec.volumes"),
    SettingGroup::new(
        SCHEDULING,
        Fixed,
        "Where a pod may run. A step on nodes needs this to be one anti-affinity of `podDistribution`, or nothing",
        "pod.zone pod.distribution pod.podDistribution pod.spec.affinity pod.spec.nodeSelector pod.spec.tolerations \
         pod.spec.topologySpreadConstraints",
    ),
    SettingGroup::new(IMAGES, Fixed, "A change of the server's image to an older release, or to another program", ""),
    SettingGroup::new(RAW_XML, Decisive, "Keeper or `async_load_databases`, set in XML under `files`", ""),
    SettingGroup::new(PROBES, Decisive, "A probe that is not understood. If that is ignored, it asks `/ping`", ""),
    SettingGroup::new(UPGRADE_PATH, Decisive, "A downgrade of the operator", ""),
    SettingGroup::new("replicated_databases", Harmless, "They are modelled, so to ignore them changes nothing", ""),
    SettingGroup::new(
        COLUMNS,
        Fixed,
        "An `ALTER TABLE` of a key, a TTL, a constraint, a setting or a view's query",
        "",
    ),
    SettingGroup::new(MUTATIONS, Fixed, "A statement that deletes, updates or moves some of a table's rows", ""),
    SettingGroup::new(SESSION_SETTINGS, Fixed, "`SET`, other than of `allow_*`", ""),
    SettingGroup::new(BACKGROUND_WORK, Fixed, "`SYSTEM STOP` of merges, fetches and the like", ""),
];

/// Keys that say which hosts there are, or that hold other levels.
const STRUCTURE: [&str; 11] = [
    "name",
    "layout",
    "clusters",
    "shards",
    "replicas",
    "shardsCount",
    "replicasCount",
    "configuration",
    "defaults",
    "podTemplates",
    "volumeClaimTemplates",
];

/// All that a manifest sets for each of its hosts, by handle. Hosts that it does not tell apart share theirs.
pub struct HostSettings(BTreeMap<String, Rc<Settings>>);

fn add_level(settings: &mut Settings, prefix: &str, level: &Node) {
    for (key, value) in level.entries().unwrap_or_default() {
        match key.key() {
            key if STRUCTURE.contains(&key) => {}
            "templates" => add_level(settings, "templates.", value),
            "zookeeper" => add_keeper(settings, value),
            "reconciling" => settings.add("reconcile", value),
            key => settings.add(&format!("{prefix}{key}"), value),
        }
    }
}

/// The first labels of the nodes' names stand for the ensemble.
fn add_keeper(settings: &mut Settings, section: &Node) {
    let Ok(Some(keeper)) = read_keeper(section) else { return };
    settings.retain(|path| !path.starts_with("zookeeper."));
    let mut others = section.clone();
    let nodes = others.remove("nodes");
    settings.add("zookeeper", &others);
    for (name, node) in keeper.nodes.iter().zip(nodes.iter().flat_map(Node::one_or_many)) {
        let port = node.get("port").cloned().unwrap_or(Node::new(Value::Scalar("2181".into()), node.span.clone()));
        let prefix = format!("{KEEPER_NODES}{name}");
        settings.add(&format!("{prefix}.port"), &port);
        node.get("secure").into_iter().for_each(|secure| settings.add(&format!("{prefix}.secure"), secure));
    }
}

/// Whether the two have no node of Keeper in common. A change to a wholly other Keeper is modelled.
fn have_other_keepers(one: &Settings, other: &Settings) -> bool {
    one.iter().filter(|(path, _)| path.starts_with(KEEPER_NODES)).all(|(path, _)| other.get(path).is_none())
}

impl HostSettings {
    /// The manifest must be one that [`Spec::read`](super::Spec::read) takes.
    pub fn of(manifest: &Node) -> Result<Self> {
        let nothing = Node::new(Value::Null, manifest.span.clone());
        let spec = manifest.get("spec").unwrap_or(&nothing);
        let templates = Templates::read(spec)?;
        let mut shared = Settings::default();
        let outer = [Some(spec), spec.get("configuration"), spec.get("defaults")];
        outer.into_iter().flatten().for_each(|level| add_level(&mut shared, "", level));
        spec.at("templates.volumeClaimTemplates").into_iter().for_each(|claims| shared.add("claims", claims));
        manifest.at("metadata.namespace").into_iter().for_each(|namespace| shared.add("namespace", namespace));
        let resolve = |own: &[&Node]| -> Result<Rc<Settings>> {
            let mut settings = shared.clone();
            own.iter().for_each(|level| add_level(&mut settings, "", level));
            let levels: Vec<&Node> = spec.get("defaults").into_iter().chain(own.iter().copied()).collect();
            templates.add_pod_settings(&levels, &mut settings)?;
            settings.withhold_unknown(GROUPS);
            Ok(Rc::new(settings))
        };
        let mut hosts = BTreeMap::new();
        let declared = list(spec, "configuration.clusters")?;
        for cluster in if declared.is_empty() { std::slice::from_ref(&nothing) } else { declared } {
            let of_cluster = resolve(&[cluster])?;
            for shard in Layout::read(cluster, limits::HOSTS)?.shards {
                for place in &shard.places {
                    let levels = [&[cluster], &place.levels[..]].concat();
                    let settings = if place.levels.is_empty() { Rc::clone(&of_cluster) } else { resolve(&levels)? };
                    hosts.insert(
                        handle_of(cluster.get("name").map_or("cluster", Node::key), &shard.name, place),
                        settings,
                    );
                }
            }
        }
        Ok(Self(hosts))
    }

    /// What the user must know of the manifest, even if it never changes.
    pub fn caveats(&self) -> Vec<Caveat> {
        let mut distinct: Vec<&Rc<Settings>> = self.0.values().collect();
        distinct.dedup_by(|one, other| Rc::ptr_eq(one, other));
        distinct
            .into_iter()
            .flat_map(|settings| [settings.caveats(GROUPS), raw_xml_caveats(settings)])
            .flatten()
            .collect()
    }

    /// A refusal for each field that differs from `before` on a host which stays, unless it may change.
    pub fn refuse_changes_from(&self, before: &Self, modelled: &[String], step: &Node) -> Vec<Caveat> {
        let mut pairs: Vec<_> =
            self.0.iter().filter_map(|(handle, after)| Some((before.0.get(handle)?, after))).collect();
        pairs.dedup_by(|one, other| Rc::ptr_eq(one.0, other.0) && Rc::ptr_eq(one.1, other.1));
        let refuse = |(before, after): (&Rc<Settings>, &Rc<Settings>)| {
            let is_other_keeper = have_other_keepers(before, after);
            let [before, after] = [before, after].map(|settings| {
                let mut settings = Settings::clone(settings);
                settings.retain(|path| !modelled.iter().any(|known| known == path));
                settings.retain(|path| !(is_other_keeper && path.starts_with(KEEPER_NODES)));
                settings
            });

            let removals = before.refuse_changes_from(&after, GROUPS, step);
            let image = Vec::from_iter(refuse_image(&before, &after, step));
            [after.refuse_changes_from(&before, GROUPS, step), removals, image]
        };
        pairs.into_iter().flat_map(refuse).flatten().collect()
    }
}

/// What the user must know of the section `reconcile` of the operator's own config.
pub fn operator_caveats(reconcile: &Node) -> Vec<Caveat> {
    let mut settings = Settings::default();
    settings.add("reconcile", reconcile);
    let groups: Vec<SettingGroup> = GROUPS.iter().copied().filter(|group| group.name != OPERATOR_ONLY).collect();
    settings.caveats(&groups)
}

/// The model takes a new image to be a ClickHouse server that can open the old one's data.
fn refuse_image(before: &Settings, after: &Settings, step: &Node) -> Option<Caveat> {
    let [old, new] = [before, after].map(|settings| settings.get("container.image").map(Node::key));
    let new = new.filter(|&new| Some(new) != old)?;
    let is_older = old.and_then(Version::of_image).zip(Version::of_image(new)).is_some_and(|(old, new)| new < old);
    let why = match () {
        () if is_older => {
            "this step downgrades ClickHouse, and whether the older release opens the data is not modelled"
        }
        () if !new.contains("clickhouse") => "this step changes to an image that is not known to be ClickHouse",
        () => return None,
    };
    Some(Caveat::refusal(IMAGES, step.error(why)))
}

fn raw_xml_caveats(settings: &Settings) -> Vec<Caveat> {
    let is_decisive =
        |text: &str| ["async_load_databases", "<zookeeper>", "<zookeeper "].iter().any(|word| text.contains(word));
    let files = settings.iter().filter(|(path, value)| path.starts_with("files.") && is_decisive(value.key()));
    let message = "XML under `files` is not read, and this sets Keeper or how tables load; set that in the manifest";
    files.map(|(_, value)| Caveat::refusal(RAW_XML, value.error(message)).also_named("files")).collect()
}
