//! The StatefulSet controller.
//!
//! Follows `updateStatefulSet` in Kubernetes 1.34 `pkg/controller/statefulset/stateful_set_control.go`.

use churnsim_engine::Duration;

use super::{Cluster, Gate, PodId, Runtime, Timer, Why, WorkloadId};
use crate::api::{Application, Management, Update};

/// The work queue's back-off after a failed pass, which doubles up to the second value.
const RETRY: [Duration; 2] = [Duration::millis(5), Duration::secs(1000)];

/// Whether a pass may go on to its next part.
#[derive(PartialEq, Eq)]
enum Pass {
    GoesOn,
    Ends,
}

impl<A: Application> Cluster<A> {
    pub(super) fn sync_stateful_set(&mut self, runtime: &mut dyn Runtime<A>, set: WorkloadId) {
        if self.create_missing(runtime, set) == Pass::GoesOn && self.delete_surplus(runtime, set) == Pass::GoesOn {
            self.roll(runtime, set);
        }
        let is_done = |id| self.is_ready(id) && self.is_up_to_date(id);
        if self.has_just_wanted(set, is_done) && matches!(self[set].spec.update, Update::Rolling { .. }) {
            self[set].current = self[set].latest();
        }
    }

    fn is_ordered(&self, set: WorkloadId) -> bool {
        self[set].spec.management == Management::OrderedReady
    }

    fn create_missing(&mut self, runtime: &mut dyn Runtime<A>, set: WorkloadId) -> Pass {
        if self.is_backing_off(runtime, set) {
            return Pass::Ends;
        }
        for id in Vec::from_iter(self.wanted(set)) {
            let is_pending = self.pod(id).is_none_or(|pod| pod.node.is_none());
            if is_pending && self.provide_claims(runtime, id) && self.pod(id).is_none() {
                let revision = if self.is_held(id) { self[set].current.clone() } else { self[set].latest() };
                self.create_pod(runtime, id, revision);
            }
            if self.is_ordered(set) && !self.is_available(id, runtime.now()) {
                return Pass::Ends;
            }
        }
        Pass::GoesOn
    }

    /// A pod of an earlier set of that name makes the creation fail, and its going does not wake this set.
    fn is_backing_off(&mut self, runtime: &dyn Runtime<A>, set: WorkloadId) -> bool {
        let now = runtime.now();
        if self[set].retry.is_some_and(|(time, _)| now < time) {
            return true;
        }
        let is_name_taken = self.wanted(set).any(|id| self.pod(id).is_some_and(|pod| pod.is_orphan));
        let pause = self[set].retry.map_or(RETRY[0], |(_, last)| (last * 2).min(RETRY[1]));
        self[set].retry = is_name_taken.then_some((now + pause, pause));
        if is_name_taken {
            self.set_timer(now + pause, Timer::Retry(set));
        }
        is_name_taken
    }

    fn delete_surplus(&mut self, runtime: &mut dyn Runtime<A>, set: WorkloadId) -> Pass {
        let surplus: Vec<PodId> = self.pods_of(set).rev().map(|(id, _)| id).filter(|&id| !self.is_wanted(id)).collect();
        let first_unhealthy = surplus.iter().copied().rfind(|&id| !self.is_ready(id));
        for id in surplus {
            if self.is_ordered(set) {
                if self.is_available(id, runtime.now()) || first_unhealthy == Some(id) {
                    self.mark_deleted(runtime, id, Why::Surplus);
                }
                return Pass::Ends;
            }
            self.mark_deleted(runtime, id, Why::Surplus);
        }
        Pass::GoesOn
    }

    fn roll(&mut self, runtime: &mut dyn Runtime<A>, set: WorkloadId) {
        let Update::Rolling { max_unavailable, .. } = self[set].spec.update else { return };
        let from_the_top: Vec<PodId> = self.wanted(set).rev().filter(|&id| !self.is_held(id)).collect();
        let is_old = |id: &PodId| self.is_alive(*id) && !self.is_up_to_date(*id);
        let is_unavailable = |id: &PodId| !self.is_available(*id, runtime.now());
        let doomed: Vec<PodId> = match self.setup.max_unavailable_gate {
            // It looks at no pod below the one that it deletes.
            Gate::Off => {
                Vec::from_iter(from_the_top.into_iter().find(|id| is_old(id) || is_unavailable(id)).filter(is_old))
            }
            gate => {
                let limit = max_unavailable.of(self[set].spec.replicas).max(1);
                let room = limit.saturating_sub(self.wanted(set).filter(is_unavailable).count());
                let is_broken = |id: &PodId| gate == Gate::OnAndHealing && is_unavailable(id);
                let (broken, others): (Vec<_>, Vec<_>) = from_the_top.into_iter().filter(is_old).partition(is_broken);
                broken.into_iter().chain(others.into_iter().take(room)).collect()
            }
        };
        doomed.into_iter().for_each(|id| self.mark_deleted(runtime, id, Why::Rollout));
    }
}
