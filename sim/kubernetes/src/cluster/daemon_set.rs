//! The DaemonSet controller.
//!
//! Follows `manage` and `rollingUpdate` in Kubernetes 1.34 `pkg/controller/daemon`, without surge.

use super::nodes::Condition;
use super::{Cluster, PodId, Runtime, Why, WorkloadId};
use crate::api::{Application, Update};

impl<A: Application> Cluster<A> {
    pub(super) fn sync_daemon_set(&mut self, runtime: &mut dyn Runtime<A>, set: WorkloadId) {
        // Its pods tolerate a cordon, but none is made for an unreachable node.
        let is_missing = |id: &PodId| self.pod(*id).is_none() && self.nodes[id.index].condition == Condition::Ready;
        for id in Vec::from_iter(self.wanted(set).filter(is_missing)) {
            self.create_pod(runtime, id, self[set].latest());
        }
        let Update::Rolling { max_unavailable, .. } = self[set].spec.update else { return };
        let now = runtime.now();
        let is_unavailable = |id: &PodId| !self.is_available(*id, now);
        let limit = max_unavailable.of(self.wanted(set).count()).max(1);
        let room = limit.saturating_sub(self.wanted(set).filter(is_unavailable).count());
        let old = self.wanted(set).filter(|&id| self.is_alive(id) && !self.is_up_to_date(id));
        let (broken, mut working): (Vec<PodId>, Vec<PodId>) = old.partition(is_unavailable);
        // It ranges over a map.
        if room > 0 {
            self.rng.shuffle(&mut working);
        }
        for id in broken.into_iter().chain(working.into_iter().take(room)) {
            self.mark_deleted(runtime, id, Why::Rollout);
        }
    }
}
