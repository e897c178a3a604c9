//! The scheduler. It filters by taints, volumes and the rules that keep pods apart, and prefers the emptiest zone and
//! node. Every node has room for every pod.

use churnsim_engine::Duration;

use super::nodes::Condition;
use super::{Cluster, Event, NodeId, PodEvent, PodId, Runtime, Volumes};
use crate::api::{Application, Management, Storage};

/// The scheduler looks this often whether a new volume has been made.
const VOLUME_POLL: Duration = Duration::secs(1);

/// How many pods of one workload each node and each zone has.
struct Load {
    on_node: Vec<usize>,
    in_zone: Vec<usize>,
}

impl<A: Application> Cluster<A> {
    pub(super) fn schedule(&mut self, runtime: &mut impl Runtime<A>) {
        for id in self.pods_where(|pod| pod.node.is_none()) {
            match self.choose_node(id) {
                Some(node) => self.bind(runtime, id, node),
                None if std::mem::replace(&mut self[id].is_unschedulable, true) => {}
                None => self.announce(runtime, Event::Pod(id, PodEvent::Unschedulable)),
            }
        }
    }

    fn bind(&mut self, runtime: &mut impl Runtime<A>, id: PodId, node: NodeId) {
        self[id].node = Some(node);
        self[id].is_unschedulable = false;
        let slot = self.slot_mut(id);
        slot.was_ever_bound = true;
        if let Some(claim) = slot.claim.as_mut().filter(|claim| claim.made_on.is_none()) {
            claim.made_on = Some(node);
            self[id].provisioning = VOLUME_POLL;
        }
        self.announce(runtime, Event::Pod(id, PodEvent::Bound(node)));
    }

    fn choose_node(&mut self, id: PodId) -> Option<NodeId> {
        if self[id.workload].spec.management == Management::Daemon {
            return Some(NodeId(id.index));
        }
        let load = self.load(id);
        let fitting: Vec<NodeId> = self.node_ids().filter(|&node| self.fits(id, node, &load)).collect();
        let score = |node: &NodeId| (load.in_zone[self.zone_of(*node)], load.on_node[node.0]);
        let best = fitting.iter().map(score).min()?;
        let best: Vec<NodeId> = fitting.into_iter().filter(|node| score(node) == best).collect();
        // Nodes are alike at first, so s1 may as well begin on n1.
        if self.slot_mut(id).was_ever_bound { self.rng.pick(&best).copied() } else { best.first().copied() }
    }

    fn load(&self, id: PodId) -> Load {
        let mut load = Load { on_node: vec![0; self.nodes.len()], in_zone: vec![0; self.setup.zones] };
        for node in self.pods_of(id.workload).filter_map(|(_, pod)| pod.node).filter(|&node| !self.is_deleted(node)) {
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
            && self.reaches_volume(id, node)
            && !(rules.one_per_node && on_node(node) > 0)
            && !(rules.one_per_zone && in_zone(node) > 0)
            && is_within(rules.node_skew, &on_node)
            && is_within(rules.zone_skew, &in_zone)
    }

    fn reaches_volume(&self, id: PodId, node: NodeId) -> bool {
        let Some(claim) = &self[id.workload].slots[id.index].claim else {
            return self[id].template().storage != Storage::Claim;
        };
        let is_near = |home: NodeId| match self.setup.volumes {
            Volumes::Local => home == node,
            Volumes::Zonal => self.zone_of(home) == self.zone_of(node),
            Volumes::Anywhere => true,
        };
        !claim.is_terminating && claim.made_on.is_none_or(is_near)
    }
}
