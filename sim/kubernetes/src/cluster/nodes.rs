//! What follows when a node falls silent: the node controller, the taint manager and the collector of pods.
//!
//! Follows Kubernetes 1.34 `pkg/controller/nodelifecycle`, `tainteviction` and `podgc`.

use churnsim_engine::{Duration, Rng, Time};

use super::{Cluster, Event, NodeEvent, NodeId, PodEvent, Runtime, Why};
use crate::api::Application;

pub(super) const LEASE_PERIOD: Duration = Duration::secs(10);
const MONITOR_PERIOD: Duration = Duration::secs(5);
/// In each zone, one node is tainted in this time.
const TAINT_PAUSE: Duration = Duration::secs(10);
/// A zone of more nodes than this is not spared when many are unreachable, but slowed down tenfold.
const LARGE_ZONE: usize = 50;
const COLLECTOR_PERIOD: Duration = Duration::secs(20);
/// How long the collector waits to be sure that a node is gone.
const QUARANTINE: Duration = Duration::secs(40);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Ready,
    Unknown,
    /// It has had the taint `unreachable:NoExecute` since then.
    Tainted(Time),
    Deleted(Time),
}

pub struct Monitor {
    /// When the periodic loops began.
    phase: Time,
    /// By zone.
    next_taint: Vec<Time>,
}

impl Monitor {
    pub fn new(zones: usize, rng: &mut Rng) -> Self {
        let phase = Time::ZERO + rng.up_to(COLLECTOR_PERIOD);
        Self { phase, next_taint: vec![Time::ZERO; zones] }
    }

    /// The first tick of a loop after that time.
    fn tick_after(&self, time: Time, period: Duration) -> Time {
        time + self.phase.until_next(period, time + COLLECTOR_PERIOD)
    }
}

impl<A: Application> Cluster<A> {
    pub(super) fn sync_nodes(&mut self, runtime: &mut dyn Runtime<A>) {
        let lost: Vec<NodeId> = self.node_ids().filter(|&node| self.is_lost(node)).collect();
        lost.iter().for_each(|&node| self.judge_health(runtime, node));
        lost.iter().for_each(|&node| self.taint(runtime, node));
        lost.iter().for_each(|&node| self.clear(runtime, node));
    }

    fn judge_health(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) {
        let (Condition::Ready, Some(since)) = (self.nodes[node.0].condition, self.nodes[node.0].silent_since) else {
            return;
        };
        let due = self.node_monitor.tick_after(since + self.setup.node_grace_period, MONITOR_PERIOD);
        if self.has_come(runtime.now(), due) {
            self.nodes[node.0].condition = Condition::Unknown;
            self.announce(runtime, Event::Node(node, NodeEvent::Unknown));
            self.pods_on(node).into_iter().for_each(|pod| self.set_ready(runtime, pod, false));
        }
    }

    fn taint(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) {
        let zone = self.zone_of(node);
        let Some(pause) = self.taint_pause(zone).filter(|_| self.nodes[node.0].condition == Condition::Unknown) else {
            return;
        };
        if self.has_come(runtime.now(), self.node_monitor.next_taint[zone]) {
            self.node_monitor.next_taint[zone] = runtime.now() + pause;
            self.nodes[node.0].condition = Condition::Tainted(runtime.now());
            self.announce(runtime, Event::Node(node, NodeEvent::Tainted));
        }
    }

    /// `None` while so many nodes are unreachable that the fault is more likely the controller's own.
    fn taint_pause(&self, zone: usize) -> Option<Duration> {
        let existing = || self.nodes.iter().filter(|node| !node.is_deleted());
        let size = existing().filter(|node| node.zone == zone).count();
        let unready = existing().filter(|node| node.zone == zone && node.condition != Condition::Ready).count();
        let is_partly_down = unready < size && unready >= 3 && unready * 100 >= size * 55;
        match is_partly_down {
            true => (size > LARGE_ZONE).then_some(TAINT_PAUSE * 10),
            false => existing().any(|node| node.condition == Condition::Ready).then_some(TAINT_PAUSE),
        }
    }

    /// Evicts the node's pods, and removes those that no kubelet will ever finish.
    fn clear(&mut self, runtime: &mut dyn Runtime<A>, node: NodeId) {
        let now = runtime.now();
        let condition = self.nodes[node.0].condition;
        for id in self.pods_on(node) {
            if let (Condition::Tainted(since), Some(toleration)) = (condition, self[id].template().toleration)
                && self.has_come(now, since + toleration)
            {
                self.mark_deleted(runtime, id, Why::Tainted);
            }
            let collector_after = |time| self.node_monitor.tick_after(time, COLLECTOR_PERIOD);
            let collection = match (condition, self.nodes[node.0].out_of_service_since) {
                (Condition::Deleted(since), _) => collector_after(since) + QUARANTINE,
                (Condition::Unknown | Condition::Tainted(_), Some(since)) => collector_after(since),
                _ => continue,
            };
            if self.has_come(now, collection) {
                self.remove_pod(runtime, id, PodEvent::Collected);
            }
        }
    }
}
