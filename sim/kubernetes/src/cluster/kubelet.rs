//! The kubelets: starting containers, restarting them, and ending them.
//!
//! Follows Kubernetes 1.34 `pkg/kubelet/kuberuntime`. No real kubelet has been recorded.

use std::sync::Arc;

use churnsim_engine::{Duration, Share};

use super::{Cluster, Container, Event, PodEvent, PodId, PodTimer, Runtime, WorkloadId};
use crate::api::Application;

/// The first restart is immediate. The pauses before later ones double between these.
const BACK_OFF: [Duration; 2] = [Duration::secs(10), Duration::mins(5)];
const BACK_OFF_RESET: Duration = Duration::mins(10);
/// The least time between SIGTERM and SIGKILL.
const LEAST_GRACE: Duration = Duration::secs(2);
/// The kubelet looks for containers that have ended this often.
const RELIST_PERIOD: Duration = Duration::secs(1);
const MOUNT_RETRY: Duration = Duration::secs(30);

impl<A: Application> Cluster<A> {
    /// Takes up the pods that are new to their nodes, and begins to end those that are deleted.
    pub(super) fn sync_pods(&mut self, runtime: &mut dyn Runtime<A>, workload: WorkloadId) {
        let now = runtime.now();
        let has_work = |pod: &super::Pod<A>| pod.is_terminating || pod.container == Container::Absent;
        let is_due = |pod: &super::Pod<A>| has_work(pod) && pod.node.is_some_and(|node| !self.is_lost(node));
        for id in Vec::from_iter(self.pods_of(workload).filter(|(_, pod)| is_due(pod)).map(|(id, _)| id)) {
            match self[id].container {
                Container::Absent if !self[id].is_terminating => {
                    self.set_container(id, Container::Creating);
                    self[id].arrived = now;
                    let start_up = std::mem::take(&mut self[id].provisioning) + self.rng.within(self.setup.start_up);
                    self.set_pod_timer(now + start_up, id, PodTimer::Start);
                }
                Container::Running { .. } => self.stop_container(runtime, id),
                Container::Stopping { .. } => {}
                _ => {
                    self.set_container(id, Container::Absent);
                    if self.has_come(now, self[id].deleted_at + runtime.teardown(id)) {
                        self.remove_pod(runtime, id, PodEvent::Gone);
                    }
                }
            }
        }
    }

    pub(super) fn start_container(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        // The same template may by now draw other values from Secrets and ConfigMaps.
        let [own, latest] = [&self[id].revision.template, &self[id.workload].spec.template];
        let template = Arc::clone(if own.revision == latest.revision { latest } else { own });
        if !template.config_maps.is_empty() && !self[id].mounts.are_filled() {
            self.sync_mounts(runtime, id);
            if !self[id].mounts.are_filled() {
                runtime.tell(Event::Pod(id, PodEvent::MountFailed));
                return self.set_pod_timer(runtime.now() + MOUNT_RETRY, id, PodTimer::Start);
            }
        }
        if matches!(self[id].container, Container::BackOff(_)) {
            self[id].restarts += 1;
        }
        if !std::mem::replace(&mut self[id].has_address, true) {
            runtime.attach(id, self[id].node.expect("a kubelet has the pod"), &template);
        }
        self.wake_controllers(runtime.now(), Some(id.workload));
        match runtime.start(id, &template.program, &self[id.workload].spec.template.program) {
            Ok(()) => {
                self.set_container(id, Container::Running { since: runtime.now() });
                self.start_probes(runtime, id);
            }
            Err(error) => self.restart_later(runtime, id, error),
        }
    }

    /// Runs the preStop hook, and then sends the signals. The readiness probe goes on.
    pub(super) fn stop_container(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        let Container::Running { since } = self[id].container else { return };
        self[id].container = Container::Stopping { since };
        let grace_period = self[id].template().grace_period;
        let hook = self[id].template().pre_stop.min(grace_period);
        self.set_pod_timer(runtime.now() + hook, id, PodTimer::Terminate);
        self.set_pod_timer(runtime.now() + grace_period.max(hook + LEAST_GRACE), id, PodTimer::Kill);
    }

    pub(super) fn terminate(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        runtime.terminate(id, &self[id].template().program);
        self.notice_exits(runtime);
    }

    pub(super) fn kill(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        runtime.tell(Event::Pod(id, PodEvent::Killed));
        runtime.kill(id);
        self.notice_exits(runtime);
    }

    /// Call it when a process may have ended.
    pub fn notice_exits(&mut self, runtime: &mut dyn Runtime<A>) {
        let had_process = self.pods_where(|pod| pod.container.started().is_some());
        for id in had_process {
            let Some(since) = self[id].container.started().filter(|_| !runtime.is_running(id)) else { continue };
            if runtime.now() - since >= BACK_OFF_RESET {
                self[id].back_off = Duration::ZERO;
            }
            if self[id].is_terminating {
                self.set_container(id, Container::Absent);
                self.wake_controllers(runtime.now(), Some(id.workload));
            } else {
                self.restart_later(runtime, id, "its process has ended".to_owned());
            }
        }
    }

    fn restart_later(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, why: String) {
        let pause = self[id].back_off;
        self[id].back_off = (pause * 2).clamp(BACK_OFF[0], BACK_OFF[1]);
        self.set_container(id, Container::BackOff(why.clone()));
        self.set_ready(runtime, id, false);
        runtime.tell(Event::Pod(id, PodEvent::Crashed { why, back_off: pause }));
        // The exit sets off a sync of the pod's volumes, which races an immediate restart.
        if self[id].mounts.are_filled() && (pause > Duration::ZERO || self.rng.chance(Share::of(1, 2))) {
            self.sync_mounts(runtime, id);
        }
        let noticed = self.rng.up_to(RELIST_PERIOD);
        self.set_pod_timer(runtime.now() + noticed + pause, id, PodTimer::Start);
    }
}

impl Container {
    /// When its process started, if it has one.
    pub fn started(&self) -> Option<churnsim_engine::Time> {
        match *self {
            Self::Running { since } | Self::Stopping { since } => Some(since),
            _ => None,
        }
    }
}
