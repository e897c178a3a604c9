//! The parts of a workload that are neither modelled nor harmless. They may stand, but no `apply` may change them.

use std::collections::BTreeMap;

use churnsim_engine::Digest;
use churnsim_scenario::{Caveat, Node, Result, mention};

use super::container::{image_parts, shares_volume};
use super::{Container, Objects, items_at, need_at, revision, text_at, workload};

/// The keys of a pod and of the system's container that are modelled, or bear on no verdict.
const OF_POD: &str = "affinity containers hostNetwork initContainers readinessGates terminationGracePeriodSeconds \
    tolerations topologySpreadConstraints volumes automountServiceAccountToken enableServiceLinks imagePullSecrets \
    priority priorityClassName securityContext serviceAccount serviceAccountName shareProcessNamespace";
const OF_CONTAINER: &str = "args command env envFrom image lifecycle livenessProbe name readinessProbe startupProbe \
    volumeMounts imagePullPolicy ports resources securityContext";
/// The labels by which a pod would be tied to some of the model's nodes.
const PLACES: [&str; 3] =
    ["kubernetes.io/hostname", "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"];

/// A digest of each, by how an error speaks of it.
pub struct Unread(BTreeMap<String, Digest>);

impl Unread {
    /// `data` is the mount that has the data directory.
    pub fn of(objects: &Objects, workload: &Node, container: &Container, data: &Node) -> Result<Self> {
        let pod = need_at(workload, "spec.template.spec")?;
        let mut unread = Self(BTreeMap::new());
        for (map, known) in [(pod, OF_POD), (container.place, OF_CONTAINER)] {
            let others = map.entries()?.iter().filter(|(key, _)| !known.split_whitespace().any(|it| it == key.key()));
            others
                .filter(|(key, value)| !revision::is_default(key, value))
                .for_each(|(key, value)| unread.add(mention(key.key()), [value]));
        }
        for key in ["nodeAffinity", "podAffinity"] {
            unread.add(format!("`{key}`"), pod.get("affinity").and_then(|affinity| affinity.get(key)));
        }
        let sidecars = container.sidecars(pod);
        unread.add("which other containers the pod has".to_owned(), sidecars.filter_map(|other| other.get("name")));
        let inits = items_at(pod, "initContainers").iter().filter(|init| shares_volume(init, data));
        let scripts = inits.flat_map(|init| ["command", "args"].map(|key| init.get(key))).flatten();
        unread.add("an init container that has the data volume".to_owned(), scripts);
        unread.add(
            "the data's volume".to_owned(),
            ["name", "subPath", "subPathExpr"].map(|key| data.get(key)).into_iter().flatten(),
        );
        unread.add(
            "a NetworkPolicy".to_owned(),
            objects.of_kind("NetworkPolicy").filter_map(|policy| policy.get("spec")),
        );
        unread.0.insert("the image's name".to_owned(), Digest::of(image_parts(container.place).0));
        unread.0.insert("the namespace".to_owned(), Digest::of(workload::namespace(workload)));
        Ok(unread)
    }

    fn add<'a>(&mut self, name: String, values: impl IntoIterator<Item = &'a Node>) {
        let digest = values.into_iter().filter_map(revision::digest).reduce(|all, one| all.with(one.value()));
        self.0.extend(digest.map(|digest| (name, digest)));
    }

    /// A refusal for each part that differs from before.
    pub fn refuse_changes_from(&self, before: &Self, step: &Node) -> Vec<Caveat> {
        let added = self.0.keys().filter(|name| !before.0.contains_key(*name));
        let changed = before.0.keys().filter(|name| self.0.get(*name) != before.0.get(*name));
        let refuse = |name| {
            step.error(format!("this step changes {name}, which is not modelled, so its effect cannot be judged"))
        };
        added.chain(changed).map(|name| Caveat::refusal("pod_spec", refuse(name))).collect()
    }
}

/// A refusal for each part that would change the outcome even if it stays.
pub fn refusals(pod: &Node, container: &Container) -> Vec<Caveat> {
    let selected = PLACES.iter().filter_map(|label| pod.get("nodeSelector")?.get(label));
    let terms = items_at(pod, "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    let expressions = terms.iter().flat_map(|term| items_at(term, "matchExpressions"));
    let ties = expressions.filter(|it| PLACES.contains(&text_at(it, "key"))).chain(selected).chain(pod.get("nodeName"));
    let ties = ties.map(|tie| tie.error("a tie to certain nodes or zones is not modelled"));
    let hook = container.place.at("lifecycle.postStart").map(|hook| hook.error("a postStart hook is not modelled"));
    let others = container.sidecars(pod);
    let gates = others.filter_map(|other| other.get("readinessProbe")).chain(items_at(pod, "readinessGates"));
    let gates = gates.map(|gate| gate.error("this bears on the pod's readiness, and is not modelled"));
    let of_pod = ties.chain(hook).map(|error| Caveat::refusal("pod_spec", error));
    of_pod.chain(gates.map(|error| Caveat::refusal("sidecars", error))).collect()
}
