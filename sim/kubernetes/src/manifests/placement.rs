//! The parts of a pod's spec that say where it may run.

use churnsim_engine::Duration;
use churnsim_scenario::{Node, Result};

use super::{count_at, items_at, labels, text_at};
use crate::api::Placement;

const DEFAULT_TOLERATION: Duration = Duration::mins(5);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Topology {
    Node,
    Zone,
}

fn topology(rule: &Node) -> Result<Topology> {
    rule.need("topologyKey")?.disclose();
    rule.need("topologyKey")?.choice(&[
        ("kubernetes.io/hostname", Topology::Node),
        ("topology.kubernetes.io/zone", Topology::Zone),
        ("failure-domain.beta.kubernetes.io/zone", Topology::Zone),
    ])
}

/// The hard rules that select the workload's own pods. All nodes are taken to fit its other rules.
pub fn read(pod: &Node, own_labels: &Node) -> Result<Placement> {
    let mut placement = Placement::default();
    for rule in items_at(pod, "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution") {
        if labels::are_selected(own_labels, rule.get("labelSelector"))? {
            placement.one_per_node = true;
            placement.one_per_zone |= topology(rule)? == Topology::Zone;
        }
    }
    for rule in items_at(pod, "topologySpreadConstraints") {
        let is_hard = text_at(rule, "whenUnsatisfiable") != "ScheduleAnyway";
        if is_hard && labels::are_selected(own_labels, rule.get("labelSelector"))? {
            let skew = Some(rule.need("maxSkew")?.count_in(1..=10_000)? as usize);
            match topology(rule)? {
                Topology::Node => placement.node_skew = skew,
                Topology::Zone => placement.zone_skew = skew,
            }
        }
    }
    Ok(placement)
}

/// How long the pod stays on an unreachable node.
pub fn toleration(pod: &Node) -> Result<Option<Duration>> {
    let applies = |toleration: &&Node| {
        ["", "node.kubernetes.io/unreachable"].contains(&text_at(toleration, "key"))
            && ["", "NoExecute"].contains(&text_at(toleration, "effect"))
    };
    match items_at(pod, "tolerations").iter().find(applies) {
        Some(toleration) => Ok(count_at(toleration, "tolerationSeconds")?.map(|time| Duration::secs(time.into()))),
        None => Ok(Some(DEFAULT_TOLERATION)),
    }
}
