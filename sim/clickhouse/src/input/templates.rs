//! Pod and volume claim templates, as far as they decide when a pod restarts, is ready, or loses its disk.

use churnsim_engine::{Digest, Duration};
use churnsim_scenario::{Node, Result, Settings};

use super::manifest::reconcile_of;
use super::{Tuning, Version, list, read_at, seconds};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    pub delay: Duration,
    pub period: Duration,
    pub failures: u32,
}

impl Probe {
    const READINESS: Self = Self { delay: Duration::secs(10), period: Duration::secs(3), failures: 3 };
    const LIVENESS: Self = Self { delay: Duration::secs(60), period: Duration::secs(3), failures: 10 };

    /// With Kubernetes' defaults, not the operator's.
    fn read(node: &Node) -> Result<Self> {
        Ok(Self {
            delay: node.read("initialDelaySeconds", seconds)?.unwrap_or_default(),
            period: node
                .read("periodSeconds", seconds)?
                .filter(|period| *period > Duration::ZERO)
                .unwrap_or(Duration::secs(10)),
            failures: node.read("failureThreshold", |count| count.count_in(1..=1_000_000))?.unwrap_or(3),
        })
    }

    /// From its first failure until it has failed often enough.
    pub fn patience(self) -> Duration {
        self.period * u64::from(self.failures - 1)
    }
}

/// Any change to this changes the StatefulSet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PodTemplate {
    digest: Digest,
    /// `None` for a tag such as `latest`.
    pub version: Option<Version>,
    pub image: Digest,
    pub has_claim: bool,
    pub readiness: Probe,
    pub liveness: Probe,
    pub startup: Option<Probe>,
    pub grace_period: Duration,
    pub retains_claim: bool,
}

pub struct Templates<'a> {
    pods: &'a [Node],
    claims: &'a [Node],
    retains_by_default: bool,
}

fn is_retain(policy: &Node) -> Result<bool> {
    policy.choice(&[("Retain", true), ("Delete", false)])
}

fn named<'a>(among: &'a [Node], name: &str) -> Option<&'a Node> {
    among.iter().find(|item| item.get("name").is_some_and(|own| own.key() == name))
}

/// The template that one of these keys names. The last of `levels` that names one counts.
fn chosen_name<'a>(levels: &[&'a Node], keys: &[&str]) -> Option<&'a Node> {
    levels.iter().rev().find_map(|level| keys.iter().find_map(|key| level.get("templates")?.get(key)))
}

fn server_container(pod: &Node) -> Result<Option<&Node>> {
    let containers = list(pod, "spec.containers")?;
    Ok(named(containers, "clickhouse").or(containers.first()))
}

impl<'a> Templates<'a> {
    pub fn read(spec: &'a Node) -> Result<Self> {
        let is_kept = |section, path| Ok(read_at(section, path, is_retain)? == Some(true));
        let is_never_cleaned = reconcile_of(spec).map_or(Ok(false), |it| is_kept(it, "cleanup.unknownObjects.pvc"))?;
        Ok(Self {
            pods: list(spec, "templates.podTemplates")?,
            claims: list(spec, "templates.volumeClaimTemplates")?,
            retains_by_default: is_kept(spec, "defaults.storageManagement.reclaimPolicy")? || is_never_cleaned,
        })
    }

    /// Adds the fields of a host's pod template, as `pod` and `container`.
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
        Ok(())
    }

    /// The template of a host.
    pub fn pod(&self, levels: &[&Node], tuning: Tuning, notes: &mut Vec<String>) -> Result<PodTemplate> {
        let mut chosen = |among, keys: &[&str]| {
            let name = chosen_name(levels, keys)?;
            let note =
                || format!("the template {} is not in the manifest, so the operator's default is used", name.mention());
            named(among, name.key()).or_else(|| {
                notes.extend(Some(note()).filter(|note| !notes.contains(note)));
                None
            })
        };
        let pod = chosen(self.pods, &["podTemplate"]);
        let container = pod.map(server_container).transpose()?.flatten();
        let mounts = container.map_or(Ok(&[][..]), |container| list(container, "volumeMounts"))?;
        let is_data = |mount: &&Node| {
            mount.get("mountPath").is_some_and(|path| path.key().trim_end_matches('/') == "/var/lib/clickhouse")
        };
        let mounted = mounts.iter().find(is_data).and_then(|mount| named(self.claims, mount.get("name")?.key()));
        let claim = mounted.or_else(|| chosen(self.claims, &["dataVolumeClaimTemplate", "volumeClaimTemplate"]));

        let field = |key| container.and_then(|container| container.get(key));
        let probe = |key| field(key).map(Probe::read).transpose();
        let grace = pod.and_then(|pod| pod.at("spec.terminationGracePeriodSeconds")).map(seconds).transpose()?;
        Ok(PodTemplate {
            digest: pod.map(Node::digest).unwrap_or_default(),
            version: field("image").and_then(|image| Version::of_image(image.key())),
            image: field("image").map(Node::digest).unwrap_or_default(),
            has_claim: claim.is_some(),
            readiness: probe("readinessProbe")?.unwrap_or(Probe::READINESS),
            liveness: probe("livenessProbe")?.unwrap_or(Probe::LIVENESS),
            startup: probe("startupProbe")?.or(tuning.waits_for_startup.then_some(Probe::LIVENESS)),
            grace_period: grace.unwrap_or(tuning.grace_period),
            retains_claim: claim
                .and_then(|claim| claim.get("reclaimPolicy"))
                .map(is_retain)
                .transpose()?
                .unwrap_or(self.retains_by_default),
        })
    }
}

impl PodTemplate {
    /// Whether a pod made from one would be the same as from the other.
    pub fn makes_same_pod(&self, other: &Self) -> bool {
        *self == Self { retains_claim: self.retains_claim, ..*other }
    }
}
