//! The scheduler. It filters by taints, volumes and the rules that keep pods apart, and prefers the emptiest zone and
//! node. Every node has room for every pod.

use churnsim_engine::Duration;

use super::nodes::Condition;
use super::{Cluster, Event, NodeId, PodEvent, PodId, Runtime, Volumes, WorkloadId};
use crate::api::{Application, ClaimUse, Management, Template};

/// The scheduler looks this often whether a new volume has been made.
const VOLUME_POLL: Duration = Duration::secs(1);

/// How many of some pods each node and each zone has.
struct Load {
    on_node: Vec<usize>,
    in_zone: Vec<usize>,
}

impl<A: Application> Cluster<A> {
    pub(super) fn schedule(&mut self, runtime: &mut dyn Runtime<A>) {
        for id in self.pending.clone() {
            match self.choose_node(id) {
                Some(node) => self.bind(runtime, id, node),
                None if std::mem::replace(&mut self[id].is_unschedulable, true) => {}
                None => self.announce(runtime, Event::Pod(id, PodEvent::Unschedulable)),
            }
        }
    }

    fn bind(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, node: NodeId) {
        self[id].node = Some(node);
        self[id].is_unschedulable = false;
        self.pending.remove(&id);
        let slot = self.slot_mut(id);
        slot.was_ever_bound = true;
        let pod = slot.pod.as_mut().expect("it is pending");
        for claim in &mut slot.claims {
            if claim.made_on.is_none() && pod.mounts(claim) {
                claim.made_on = Some(node);
                pod.provisioning = VOLUME_POLL;
            }
        }
        self.announce(runtime, Event::Pod(id, PodEvent::Bound(node)));
    }

    fn choose_node(&mut self, id: PodId) -> Option<NodeId> {
        if self[id.workload].spec.management == Management::Daemon {
            return Some(NodeId(id.index));
        }
        let among = self[id].template().placement.among;
        let rivals = self.load(|template| template.placement.among == among);
        let fitting: Vec<NodeId> = self.node_ids().filter(|&node| self.fits(id, node, &rivals)).collect();
        let load = self.load(|_| true);
        let score = |node: &NodeId| (load.in_zone[self.zone_of(*node)], load.on_node[node.0]);
        let best = fitting.iter().map(score).min()?;
        let best: Vec<NodeId> = fitting.into_iter().filter(|node| score(node) == best).collect();
        // Nodes are alike at first, so s1 may as well begin on n1.
        if self.slot_mut(id).was_ever_bound { self.rng.pick(&best).copied() } else { best.first().copied() }
    }

    /// Of the StatefulSets' pods that count.
    fn load(&self, counts: impl Fn(&Template<A>) -> bool) -> Load {
        let is_set = |id: &WorkloadId| self[*id].spec.management != Management::Daemon;
        let pods = self.workload_ids().filter(is_set).flat_map(|set| self.pods_of(set));
        let nodes = pods.filter(|(_, pod)| counts(pod.template())).filter_map(|(_, pod)| pod.node);
        let mut load = Load { on_node: vec![0; self.nodes.len()], in_zone: vec![0; self.setup.zones] };
        for node in nodes.filter(|&node| !self.is_deleted(node)) {
            load.on_node[node.0] += 1;
            load.in_zone[self.zone_of(node)] += 1;
        }
        load
    }

    fn fits(&self, id: PodId, node: NodeId, load: &Load) -> bool {
        let state = &self.nodes[node.0];
        let is_open = !state.is_cordoned && state.out_of_service_since.is_none() && state.condition == Condition::Ready;
        let rules = self[id].template().placement;
        let on_node = |node: NodeId| load.on_node[node.0];
        let in_zone = |node: NodeId| load.in_zone[self.zone_of(node)];
        // A tainted node still counts as a place with few pods.
        let is_within = |skew: Option<usize>, count: &dyn Fn(NodeId) -> usize| {
            let fewest = || self.node_ids().filter(|&other| !self.is_deleted(other)).map(count).min().unwrap_or(0);
            skew.is_none_or(|skew| count(node) < fewest() + skew)
        };
        is_open
            && self[id].template().claims.iter().all(|claim| self.reaches_volume(id, claim, node))
            && !(rules.one_per_node && on_node(node) > 0)
            && !(rules.one_per_zone && in_zone(node) > 0)
            && is_within(rules.node_skew, &on_node)
            && is_within(rules.zone_skew, &in_zone)
    }

    fn reaches_volume(&self, id: PodId, wanted: &ClaimUse, node: NodeId) -> bool {
        let Some(claim) = self.claims(id).iter().find(|claim| claim.name == wanted.name) else { return false };
        let is_near = |home: NodeId| match self.setup.volumes {
            Volumes::Local => home == node,
            Volumes::Zonal => self.zone_of(home) == self.zone_of(node),
            Volumes::Anywhere => true,
        };
        !claim.is_terminating && claim.made_on.is_none_or(is_near)
    }
}
