//! A StatefulSet or a DaemonSet, with its budget and its Services.

use std::sync::Arc;

use churnsim_engine::{Digest, Duration};
use churnsim_scenario::{Caveat, Node, Result, limits};

use super::unread::{self, Unread};
use super::{Container, Objects, Part, container, count_at, labels, need_at, placement, probe, revision, text_at};
use crate::api::{
    Amount, Bound, Budget, ClaimUse, Management, Placement, Provisioner, Retention, Selector, Service, Spec, Storage,
    Template, Update,
};
use crate::{Hosted, Role};

const DEFAULT_GRACE_PERIOD: u32 = 30;
const SPEC_KEYS: [&str; 11] = [
    "minReadySeconds",
    "ordinals",
    "persistentVolumeClaimRetentionPolicy",
    "podManagementPolicy",
    "replicas",
    "revisionHistoryLimit",
    "selector",
    "serviceName",
    "template",
    "updateStrategy",
    "volumeClaimTemplates",
];

pub fn namespace(object: &Node) -> &str {
    object.at("metadata.namespace").map_or("default", Node::key)
}

pub fn read<S: Hosted>(objects: &Objects, workload: &Node, role: Role, client_nodes: usize) -> Result<Part<S>> {
    let spec = workload.need("spec")?;
    spec.fields(SPEC_KEYS)?;
    if let Some(start) = spec.at("ordinals.start").filter(|start| start.key() != "0") {
        return Err(start.error("ordinals that do not begin at 0 are not modelled"));
    }
    let policies = [("OrderedReady", Management::OrderedReady), ("Parallel", Management::Parallel)];
    let (management, replicas) = match role {
        Role::Client => (Management::Daemon, client_nodes),
        Role::Server => (
            spec.read("podManagementPolicy", |policy| policy.choice(&policies))?.unwrap_or(Management::OrderedReady),
            spec.read("replicas", read_replicas)?.unwrap_or(1),
        ),
    };
    let deletes = |key| {
        let policy = spec.get("persistentVolumeClaimRetentionPolicy").and_then(|policy| policy.get(key));
        policy.map_or(Ok(false), |policy| policy.choice(&[("Retain", false), ("Delete", true)]))
    };
    let fixed = ["selector", "serviceName", "volumeClaimTemplates"].map(|key| spec.get(key).and_then(revision::digest));
    let mut caveats = Vec::new();
    let (template, unread) = read_template(objects, workload, role, &mut caveats)?;
    let own_labels = need_at(spec, "template.metadata.labels")?;
    Ok(Part {
        spec: Spec {
            name: text_at(workload, "metadata.name").into(),
            management,
            replicas,
            template: Arc::new(template),
            update: read_update(spec)?,
            min_ready: Duration::secs(count_at(spec, "minReadySeconds")?.unwrap_or(0).into()),
            retention: Retention {
                deletes_when_scaled: deletes("whenScaled")?,
                deletes_with_set: deletes("whenDeleted")?,
            },
            fixed_fields: fixed
                .iter()
                .flatten()
                .fold(Digest::default().with(management as u64), |all, it| all.with(it.value())),
        },
        budget: read_budget(objects, own_labels, selector_of(role))?,
        services: if role == Role::Server {
            read_services::<S>(objects, workload, own_labels, &mut caveats)?
        } else {
            Vec::new()
        },
        caveats,
        unread,
    })
}

pub fn read_replicas(count: &Node) -> Result<usize> {
    Ok(count.count_in(0..=limits::HOSTS as u32)? as usize)
}

fn read_template<S: Hosted>(
    objects: &Objects,
    workload: &Node,
    role: Role,
    caveats: &mut Vec<Caveat>,
) -> Result<(Template<S>, Unread)> {
    let template = need_at(workload, "spec.template")?;
    template.fields(["metadata", "spec"])?;
    let pod = template.need("spec")?;
    let mut container = Container::read::<S>(objects, workload)?;
    let pre_stop = probe::read_hook::<S>(&mut container)?;
    let reading = S::read_container(&container, role)?;
    caveats.extend(unread::refusals(pod, &container).into_iter().chain(container.caveats.take()));
    let grace_period = count_at(pod, "terminationGracePeriodSeconds")?.unwrap_or(DEFAULT_GRACE_PERIOD);
    let data = container.data_mount(&reading.data_directory)?;
    let probe = |key| probe::read_of_container(&container, key);
    let storage = container::storage(workload, data)?;
    let claim = ClaimUse { name: text_at(data, "name").into(), provisioner: Provisioner::StatefulSet };
    let placement = placement::read(pod, need_at(template, "metadata.labels")?)?;
    let template = Template {
        revision: revision::digest(template).unwrap_or_default(),
        startup: probe("startupProbe")?,
        liveness: probe("livenessProbe")?,
        readiness: probe("readinessProbe")?,
        pre_stop,
        grace_period: Duration::secs(grace_period.into()),
        placement: Placement { among: selector_of(role), ..placement },
        storage,
        claims: Vec::from_iter((storage == Storage::Claim).then_some(claim)),
        config_maps: Vec::new(),
        address: reading.address,
        toleration: if role == Role::Client { None } else { placement::toleration(pod)? },
        program: reading.program,
    };
    Ok((template, Unread::of(objects, workload, &container, data)?))
}

/// A rule that selects one of a workload's pods selects just that workload's.
fn selector_of(role: Role) -> Selector {
    Selector(Digest::default().with(role as u64))
}

fn read_amount(node: &Node) -> Result<Amount> {
    match node.key().trim().strip_suffix('%').map(str::parse) {
        Some(Ok(percent @ ..=100)) => Ok(Amount::Percent(percent)),
        Some(_) => Err(node.expected("a percentage")),
        None => Ok(Amount::Count(node.count_in(0..=i32::MAX as u32)? as usize)),
    }
}

fn read_update(spec: &Node) -> Result<Update> {
    spec.read("updateStrategy", |strategy| strategy.fields(["type", "rollingUpdate"]))?;
    spec.at("updateStrategy.rollingUpdate")
        .map(|it| it.fields(["partition", "maxUnavailable", "maxSurge"]))
        .transpose()?;
    let rolling = |key: &str| spec.at(&format!("updateStrategy.rollingUpdate.{key}"));
    if let Some(surge) = rolling("maxSurge").filter(|surge| !["0", "0%"].contains(&surge.key())) {
        return Err(surge.error("`maxSurge` is not modelled"));
    }
    let rolling = Update::Rolling {
        partition: rolling("partition").map_or(Ok(0), |count| count.count_in(0..=i32::MAX as u32))? as usize,
        max_unavailable: rolling("maxUnavailable").map_or(Ok(Amount::Count(1)), read_amount)?,
    };
    let kinds = [("RollingUpdate", rolling), ("OnDelete", Update::OnDelete)];
    spec.at("updateStrategy.type").map_or(Ok(rolling), |kind| kind.choice(&kinds))
}

fn read_budget(objects: &Objects, own_labels: &Node, among: Selector) -> Result<Option<Budget>> {
    let mut found = None;
    for object in objects.of_kind("PodDisruptionBudget") {
        let spec = object.need("spec")?;
        if !labels::are_selected(own_labels, spec.get("selector"))? {
            continue;
        }
        let bound = match (spec.read("maxUnavailable", read_amount)?, spec.read("minAvailable", read_amount)?) {
            (Some(most), None) => Bound::MaxUnavailable(most),
            (None, Some(least)) => Bound::MinAvailable(least),
            _ => return Err(spec.error("a budget needs either `maxUnavailable` or `minAvailable`")),
        };
        let lets_unready_go = text_at(spec, "unhealthyPodEvictionPolicy") == "AlwaysAllow";
        if found.replace(Budget { among, bound, lets_unready_go }).is_some() {
            return Err(object.error("a second budget selects these pods, so that Kubernetes would evict none"));
        }
    }
    Ok(found)
}

fn read_services<S: Hosted>(
    objects: &Objects,
    workload: &Node,
    own_labels: &Node,
    caveats: &mut Vec<Caveat>,
) -> Result<Vec<Service>> {
    let governing = text_at(workload, "spec.serviceName");
    let service = |name: &str, publishes_unready| Service {
        name: format!("{name}.{}.svc", namespace(workload)).into(),
        publishes_unready,
        names_pods: name == governing,
    };
    let mut services = Vec::new();
    for object in objects.of_kind("Service") {
        let Some(selector) = object.at("spec.selector") else { continue };
        if labels::have_all(own_labels, selector, S::WRITTEN_LABELS)? {
            let publishes = object.at("spec.publishNotReadyAddresses").map_or(Ok(false), Node::flag)?;
            services.push(service(text_at(object, "metadata.name"), publishes));
        }
    }
    if !governing.is_empty() && objects.named("Service", governing).is_none() {
        let note = "the set's own Service is not in the manifests, so it is taken to publish unready pods too";
        caveats.push(Caveat::note("service", note.to_owned()));
        services.push(service(governing, true));
    }
    Ok(services)
}
