//! The kubelet's probes. One that has come to a result rests until its answer changes, so that idle time has no timers.
//!
//! Follows Kubernetes 1.34 `pkg/kubelet/prober/worker.go`.

use std::sync::Arc;

use churnsim_engine::{DurationRange, Time};

use super::{Cluster, Container, Event, PodEvent, PodId, PodTimer, Runtime};
use crate::api::{Application, Probe, Template};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProbeKind {
    Startup,
    Liveness,
    Readiness,
}

impl ProbeKind {
    fn of<A: Application>(self, template: &Template<A>) -> Option<&Probe<A>> {
        match self {
            Self::Startup => template.startup.as_ref(),
            Self::Liveness => template.liveness.as_ref(),
            Self::Readiness => template.readiness.as_ref(),
        }
    }
}

/// By kind: the last result, and how often it has come in a row.
pub type Probes = [(bool, u32); 3];

impl<A: Application> Cluster<A> {
    /// Call it when something has happened that a probe could see. Those that would now answer otherwise tick again.
    pub fn wake_probes(&mut self, runtime: &dyn Runtime<A>) {
        let mut resting = std::mem::take(&mut self.resting_probes);
        resting.retain(|&(id, life, kind)| {
            let Some(pod) = self.pod(id).filter(|pod| pod.life == life) else { return false };
            let probe = kind.of(pod.template()).expect("only a probe that is there rests");
            let is_unchanged = runtime.passes(id, &probe.check) == pod.probes[kind as usize].0;
            if !is_unchanged {
                self.set_next_tick(runtime.now(), id, kind);
            }
            is_unchanged
        });
        self.resting_probes = resting;
    }

    pub(super) fn start_probes(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        self[id].probes = Probes::default();
        self[id].has_started = false;
        match self[id].template().startup {
            Some(_) => self.set_next_tick(runtime.now(), id, ProbeKind::Startup),
            None => self.end_startup(runtime, id),
        }
    }

    fn end_startup(&mut self, runtime: &mut dyn Runtime<A>, id: PodId) {
        self[id].has_started = true;
        self.set_next_tick(runtime.now(), id, ProbeKind::Liveness);
        self.set_next_tick(runtime.now(), id, ProbeKind::Readiness);
        if self[id].template().readiness.is_none() {
            self.set_ready(runtime, id, true);
        }
    }

    /// Ticks count from the pod's arrival, and those within the initial delay are passed over.
    fn set_next_tick(&mut self, now: Time, id: PodId, kind: ProbeKind) {
        let pod = &self[id];
        let (Some(probe), Some(started)) = (kind.of(pod.template()), pod.container.started()) else { return };
        let earliest = now.max(started + probe.initial_delay);
        let tick = earliest + pod.arrived.until_next(probe.period, earliest);
        self.set_pod_timer(tick, id, PodTimer::Probe(kind));
    }

    pub(super) fn probe(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, kind: ProbeKind) {
        if kind != ProbeKind::Readiness && matches!(self[id].container, Container::Stopping { .. }) {
            return;
        }
        let template = Arc::clone(&self[id].revision.template);
        let probe = kind.of(&template).expect("only a probe that is there ticks");
        let passes = runtime.passes(id, &probe.check);
        let (last, run) = &mut self[id].probes[kind as usize];
        *run = if std::mem::replace(last, passes) == passes { *run + 1 } else { 1 };
        let is_decided = *run >= if passes { probe.success_threshold } else { probe.failure_threshold };
        match (kind, passes) {
            _ if !is_decided => {}
            (ProbeKind::Readiness, _) => self.set_ready(runtime, id, passes),
            (ProbeKind::Liveness, true) => {}
            (ProbeKind::Startup, true) => return self.end_startup(runtime, id),
            (_, false) => {
                let name = if kind == ProbeKind::Startup { "startup" } else { "liveness" };
                runtime.tell(Event::Pod(id, PodEvent::Unhealthy(name)));
                return self.stop_container(runtime, id);
            }
        }
        if is_decided {
            self.resting_probes.push((id, self[id].life, kind));
        } else {
            self.set_next_tick(runtime.now(), id, kind);
        }
    }

    pub(super) fn set_ready(&mut self, runtime: &mut dyn Runtime<A>, id: PodId, is_ready: bool) {
        if self[id].available_at.is_some() == is_ready {
            return;
        }
        // The controller compares whole seconds, and looks again only once in each such time.
        let min_ready = self[id.workload].spec.min_ready;
        let available_at = runtime.now() + self.rng.within(DurationRange::new(min_ready, min_ready * 2));
        self[id].available_at = is_ready.then_some(available_at);
        if is_ready {
            self.has_come(runtime.now(), available_at);
        }
        self.announce(runtime, Event::Pod(id, if is_ready { PodEvent::Ready } else { PodEvent::Unready }));
    }
}
