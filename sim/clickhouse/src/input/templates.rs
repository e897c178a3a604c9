//! Pod and volume claim templates, and the StatefulSet that the operator makes of them for a host.

use std::sync::Arc;

use churnsim_engine::{Digest, Duration};
use churnsim_kubernetes::api::{Address, ClaimUse, Placement, Provisioner, Selector, Storage, Template};
use churnsim_kubernetes::manifests::{revision, toleration};
use churnsim_scenario::{Node, Result, Settings};

use super::{Remarks, Tuning, list, probes, read_at, seconds};
use crate::config::{COMMON_MAP, Container, Pods, USERS_MAP, Version};
use crate::sql::Name;

const PROBES: [&str; 3] = ["startupProbe", "livenessProbe", "readinessProbe"];
const DATA_DIRECTORY: &str = "/var/lib/clickhouse";

/// A claim that a host's pod mounts.
#[derive(Clone)]
pub struct ClaimSpec {
    pub name: Name,
    pub provisioner: Provisioner,
    pub is_retained: bool,
    class: Option<Digest>,
    bytes: f64,
}

impl ClaimSpec {
    /// A bound claim can only grow. A class that is left out is the default one, which may be any.
    pub fn can_become(&self, wanted: &Self) -> bool {
        self.bytes <= wanted.bytes && (wanted.class.is_none() || wanted.class == self.class)
    }
}

/// A quantity of Kubernetes, such as `10Gi` or `1.5T`.
fn read_bytes(node: &Node) -> Result<f64> {
    let text = node.text()?.trim();
    let (digits, is_binary) = text.strip_suffix('i').map_or((text, false), |rest| (rest, true));
    let power = digits.chars().last().and_then(|unit| if is_binary { "KMGTPE" } else { "kMGTPE" }.find(unit));
    let base: f64 = if is_binary { 1024.0 } else { 1000.0 };
    let bytes = match power {
        Some(power) => digits[..digits.len() - 1].parse().map(|number: f64| number * base.powi(power as i32 + 1)),
        None => text.parse(),
    };
    bytes.map_err(|_| node.expected("a size such as `10Gi`"))
}

/// A host's pod, and what the operator compares of it.
pub struct PodSpec {
    pub template: Arc<Template<Pods>>,
    pub claims: Vec<ClaimSpec>,
    /// Stands for the claim templates of the StatefulSet, which cannot be changed in place.
    pub claim_templates: Digest,
    pub image: Digest,
    /// Stands for the number of containers and their variables.
    pub environment: Digest,
    pub has_command: bool,
    /// Whether it has rules of where to run that the model lacks.
    pub has_unread_placement: bool,
}

/// What a host's pod depends on beside its templates.
pub struct Inherited<'a> {
    pub handle: &'a str,
    /// The cluster, the shard and the replica.
    pub position: [&'a str; 3],
    pub tuning: Tuning,
    pub default_database: &'a str,
}

pub struct Templates<'a> {
    pods: &'a [Node],
    claims: &'a [Node],
    /// `defaults.storageManagement`.
    storage: Option<&'a Node>,
}

fn named<'a>(among: &'a [Node], name: &str) -> Option<&'a Node> {
    among.iter().find(|item| item.get("name").is_some_and(|own| own.key() == name))
}

/// The template that one of these keys names. The last of `levels` that names one counts.
fn chosen_name<'a>(levels: &[&'a Node], keys: &[&str]) -> Option<&'a Node> {
    levels.iter().rev().find_map(|level| keys.iter().find_map(|key| level.get("templates")?.get(key)))
}

fn chosen<'a>(among: &'a [Node], levels: &[&Node], keys: &[&str], remarks: &mut Remarks) -> Option<&'a Node> {
    let name = chosen_name(levels, keys)?;
    let found = named(among, name.key());
    if found.is_none() {
        remarks
            .note(format!("the template {} is not in the manifest, so the operator's default is used", name.mention()));
    }
    found
}

fn server_container(pod: &Node) -> Result<Option<&Node>> {
    let containers = list(pod, "spec.containers")?;
    Ok(named(containers, "clickhouse").or(containers.first()))
}

fn name_of(template: &Node) -> Name {
    template.get("name").map_or("", Node::key).into()
}

impl<'a> Templates<'a> {
    pub fn read(spec: &'a Node) -> Result<Self> {
        Ok(Self {
            pods: list(spec, "templates.podTemplates")?,
            claims: list(spec, "templates.volumeClaimTemplates")?,
            storage: spec.at("defaults.storageManagement"),
        })
    }

    /// Whether any claim template is one to retain, used or not.
    pub fn retains_any(&self) -> Result<bool> {
        self.claims.iter().try_fold(false, |any, claim| Ok(self.claim(claim)?.is_retained || any))
    }

    /// Adds the fields of a host's pod template, as `pod` and `container`. The mounts of claims are left out.
    pub fn add_pod_settings(&self, levels: &[&Node], settings: &mut Settings) -> Result<()> {
        let Some(pod) = chosen_name(levels, &["podTemplate"]).and_then(|name| named(self.pods, name.key())) else {
            return Ok(());
        };
        settings.add("pod", pod);
        if let Some(container) = server_container(pod)? {
            let own = container
                .get("name")
                .map_or("pod.spec.containers.".to_owned(), |name| format!("pod.spec.containers.{}.", name.key()));
            settings.retain(|path| !path.starts_with(&own));
            settings.add("container", container);
        }
        for name in self.claims.iter().map(name_of) {
            let fields = ["name", "mountPath"].map(|field| format!("container.volumeMounts.{name}.{field}"));
            settings.retain(|path| !fields.iter().any(|field| field == path));
        }
        Ok(())
    }

    fn claim(&self, template: &Node) -> Result<ClaimSpec> {
        let field = |key| template.get(key).or_else(|| self.storage?.get(key)).filter(|value| !value.key().is_empty());
        let provisioners = [("StatefulSet", Provisioner::StatefulSet), ("Operator", Provisioner::Client)];
        Ok(ClaimSpec {
            name: name_of(template),
            class: template.at("spec.storageClassName").map(Node::digest),
            bytes: read_at(template, "spec.resources.requests.storage", read_bytes)?.unwrap_or_default(),
            provisioner: field("provisioner").map_or(Ok(Provisioner::StatefulSet), |it| it.choice(&provisioners))?,
            is_retained: field("reclaimPolicy")
                .map_or(Ok(false), |it| it.choice(&[("Retain", true), ("Delete", false)]))?,
        })
    }

    /// Each claim template that the pod mounts, and where. A pod's own mount goes before one that a level names.
    fn mounts(
        &self,
        pod: Option<&'a Node>,
        levels: &[&Node],
        remarks: &mut Remarks,
    ) -> Result<Vec<(&'a Node, &'a str)>> {
        let mut mounts: Vec<(&Node, &str)> = Vec::new();
        let containers = pod.map_or(Ok(&[][..]), |pod| list(pod, "spec.containers"))?;
        for mount in
            containers.iter().map(|it| list(it, "volumeMounts")).collect::<Result<Vec<_>>>()?.into_iter().flatten()
        {
            let path = mount.get("mountPath").map_or("", Node::key).trim_end_matches('/');
            mounts.extend(named(self.claims, &name_of(mount)).map(|claim| (claim, path)));
        }
        let keys: [(&[&str], _); 2] = [
            (&["dataVolumeClaimTemplate", "volumeClaimTemplate"], DATA_DIRECTORY),
            (&["logVolumeClaimTemplate"], "/var/log/clickhouse-server"),
        ];
        for (keys, path) in keys {
            let claim = chosen(self.claims, levels, keys, remarks);
            let is_free = |claim: &&Node| mounts.iter().all(|&(own, at)| at != path && !std::ptr::eq(own, *claim));
            mounts.extend(claim.filter(is_free).map(|claim| (claim, path)));
        }
        Ok(mounts)
    }

    /// The pod of a host.
    pub fn pod(&self, levels: &[&Node], host: &Inherited, remarks: &mut Remarks) -> Result<PodSpec> {
        let pod = chosen(self.pods, levels, &["podTemplate"], remarks);
        let container = pod.map(server_container).transpose()?.flatten();
        let field = |key| container.and_then(|container| container.get(key));
        let keys = container.map_or(Ok(&[][..]), Node::entries)?.iter().map(|(key, _)| key);
        if let Some(key) = keys.filter(|key| key.key().ends_with("Probe")).find(|key| !PROBES.contains(&key.key())) {
            return Err(key.unknown("key", PROBES));
        }
        let mounts = self.mounts(pod, levels, remarks)?;
        let mut claims: Vec<ClaimSpec> = Vec::new();
        let mut revision = pod.and_then(revision).unwrap_or_default();
        let mut claim_templates = Digest::default();
        for &(template, path) in &mounts {
            let claim = self.claim(template)?;
            revision = revision.with(Digest::of(&claim.name).value()).with(Digest::of(path).value());
            if claim.provisioner == Provisioner::StatefulSet {
                let spec = template.get("spec").map(Node::digest).unwrap_or_default();
                claim_templates = claim_templates.with(Digest::of(&claim.name).value()).with(spec.value());
            }
            claims.extend(claims.iter().all(|known| known.name != claim.name).then_some(claim));
        }
        let data = mounts.iter().filter(|(_, path)| std::path::Path::new(DATA_DIRECTORY).starts_with(path));
        let data_claim = data.max_by_key(|(_, path)| path.len()).map(|(claim, _)| name_of(claim));
        let disks = mounts.iter().filter(|(_, path)| !path.starts_with("/var/log")).map(|(claim, _)| name_of(claim));
        let mut probe = |key| field(key).map(|it| probes::read(it, host.default_database, remarks)).transpose();
        let pod_spec = pod.and_then(|pod| pod.get("spec"));
        let grace_period = pod.map(|pod| read_at(pod, "spec.terminationGracePeriodSeconds", seconds)).transpose()?;
        let grace_period = grace_period.flatten().unwrap_or(host.tuning.grace_period);
        let placement = pod.map_or(Some(Placement::default()), |pod| read_placement(pod, host.position));
        let template = Template {
            revision: revision.with(host.tuning.waits_for_startup.into()).with(grace_period.as_micros()),
            program: Container {
                version: field("image").and_then(|image| Version::of_image(image.key())),
                disks: disks.filter(|name| Some(name) != data_claim.as_ref()).collect(),
                data_claim: data_claim.clone(),
            },
            startup: probe("startupProbe")?.or_else(|| host.tuning.waits_for_startup.then(probes::default_liveness)),
            liveness: Some(probe("livenessProbe")?.unwrap_or_else(probes::default_liveness)),
            readiness: Some(probe("readinessProbe")?.unwrap_or_else(probes::default_readiness)),
            pre_stop: Duration::ZERO,
            grace_period,
            placement: placement.unwrap_or_default(),
            storage: if data_claim.is_some() { Storage::Claim } else { Storage::EmptyDir },
            claims: claims
                .iter()
                .map(|it| ClaimUse { name: Arc::clone(&it.name), provisioner: it.provisioner })
                .collect(),
            config_maps: [COMMON_MAP, USERS_MAP, host.handle].map(Arc::from).into(),
            address: Address::OfPod,
            toleration: pod_spec.map_or(Ok(Some(Duration::mins(5))), toleration)?,
        };
        let variables = |container: &Node| container.get("env").map(Node::digest).unwrap_or_default().value();
        let containers = pod.map_or(Ok(&[][..]), |pod| list(pod, "spec.containers"))?;
        Ok(PodSpec {
            template: Arc::new(template),
            claims,
            claim_templates,
            image: field("image").map(Node::digest).unwrap_or_default(),
            environment: containers.iter().map(variables).fold(Digest::of("env"), Digest::with),
            has_command: field("command").is_some(),
            has_unread_placement: placement.is_none(),
        })
    }
}

/// `None` unless all that it says of nodes is one rule of `podDistribution` that keeps pods apart.
fn read_placement(pod: &Node, [cluster, shard, replica]: [&str; 3]) -> Option<Placement> {
    let others = [
        "zone",
        "distribution",
        "spec.affinity",
        "spec.nodeSelector",
        "spec.nodeName",
        "spec.topologySpreadConstraints",
    ];
    let rule = match pod.get("podDistribution").map_or(&[][..], Node::one_or_many) {
        _ if others.iter().any(|path| pod.at(path).is_some()) => return None,
        [] => return Some(Placement::default()),
        [rule] if rule.get("scope").is_none() => rule,
        _ => return None,
    };
    let among = match rule.get("type")?.key() {
        "ClickHouseAntiAffinity" => format!("cluster {cluster}"),
        "ShardAntiAffinity" => format!("shard {cluster} {shard}"),
        "ReplicaAntiAffinity" => format!("replica {cluster} {replica}"),
        _ => return None,
    };
    let one_per_zone = match rule.get("topologyKey").map(Node::key) {
        None | Some("kubernetes.io/hostname") => false,
        Some(key) => key.ends_with("kubernetes.io/zone").then_some(true)?,
    };
    Some(Placement { among: Selector(Digest::of(&among)), one_per_node: true, one_per_zone, ..Placement::default() })
}
