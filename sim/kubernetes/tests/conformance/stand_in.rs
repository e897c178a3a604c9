//! The plain product of the recordings. It runs 2 s after its binding, is ready 3 s later, and takes a while to stop.

use std::collections::{BTreeMap, BTreeSet};

use churnsim_engine::{Duration, Time};
use churnsim_kubernetes::api::{Application, Service, Template};
use churnsim_kubernetes::cluster::{Endpoint, Event, NodeEvent, NodeId, PodEvent, PodId, Runtime};

use crate::Row;

#[derive(Default)]
pub struct StandIn {
    pub now: Time,
    pub stop_time: Duration,
    pub services: Vec<Service>,
    /// The running images.
    pub running: BTreeMap<PodId, String>,
    pub failing: BTreeSet<PodId>,
    pub exits: BTreeMap<PodId, Time>,
    /// The images of a pod of the current and of the latest revision.
    pub images: [String; 2],
    pub rows: Vec<Row>,
    terminating: BTreeSet<PodId>,
    endpoints: Vec<Endpoint>,
}

impl Application for StandIn {
    type Program = String;
    type Check = ();
    type Config = ();
}

impl StandIn {
    pub fn note(&mut self, object: impl ToString, event: impl ToString) {
        let seconds = (self.now - Time::ZERO).as_secs_f64();
        self.rows.push(Row { seconds, object: object.to_string(), event: event.to_string() });
    }

    fn note_pod(&mut self, pod: PodId, event: PodEvent) {
        let [name, claim] = ["pod/s", "pvc/d-s"].map(|prefix| format!("{prefix}-{}", pod.index));
        match event {
            PodEvent::Created { is_current } => {
                self.note(name, format!("created {}", self.images[usize::from(is_current)]))
            }
            PodEvent::Unschedulable => self.note(name, "unschedulable"),
            PodEvent::Ready => self.note(name, "ready"),
            PodEvent::Unready => self.note(name, "unready"),
            PodEvent::Terminating(_) => {
                self.terminating.insert(pod);
                self.note(name, "terminating");
            }
            PodEvent::Gone | PodEvent::Collected => {
                if !self.terminating.remove(&pod) {
                    self.note(&name, "terminating");
                }
                self.note(name, "gone");
            }
            PodEvent::ClaimCreated(_) => self.note(claim, "created"),
            PodEvent::ClaimTerminating(_) => self.note(claim, "terminating"),
            PodEvent::ClaimGone(_) => self.note(claim, "gone"),
            _ => {}
        }
    }

    fn note_endpoints(&mut self, endpoints: Vec<Endpoint>) {
        let old = std::mem::replace(&mut self.endpoints, endpoints.clone());
        for service in self.services.clone() {
            let object = |endpoint: &Endpoint| format!("slice/{} s-{}", service.name, endpoint.pod.index);
            for gone in old.iter().filter(|old| endpoints.iter().all(|new| new.pod != old.pod)) {
                self.note(object(gone), "absent");
            }
            for changed in endpoints.iter().filter(|new| !old.contains(new)) {
                let flags = [changed.is_ready_in(&service), changed.is_serving, changed.is_terminating];
                let [ready, serving, terminating] = flags.map(u8::from);
                let hostname = if service.names_pods { " hostname" } else { "" };
                self.note(
                    object(changed),
                    format!("ready={ready} serving={serving} terminating={terminating}{hostname}"),
                );
            }
        }
    }
}

impl Runtime<Self> for StandIn {
    fn now(&self) -> Time {
        self.now
    }

    fn set_exists(&mut self, _: PodId, _: bool) {}

    fn attach(&mut self, pod: PodId, _: NodeId, _: &Template<Self>) {
        self.failing.remove(&pod);
    }

    fn detach(&mut self, pod: PodId) {
        self.kill(pod);
    }

    fn start(&mut self, pod: PodId, image: &String, _: &String) -> Result<(), String> {
        self.running.insert(pod, image.clone());
        Ok(())
    }

    fn is_running(&self, pod: PodId) -> bool {
        self.running.contains_key(&pod)
    }

    fn terminate(&mut self, pod: PodId, _: &String) {
        self.exits.insert(pod, self.now + self.stop_time);
    }

    fn kill(&mut self, pod: PodId) {
        self.running.remove(&pod);
        self.exits.remove(&pod);
    }

    fn wipe(&mut self, _: PodId, _: Option<&str>) {}

    fn passes(&self, pod: PodId, (): &()) -> bool {
        self.running[&pod] != "bad" && !self.failing.contains(&pod)
    }

    fn publish(&mut self, _: &str, _: &[PodId]) {}

    fn tell(&mut self, event: Event) {
        match event {
            Event::Pod(pod, event) => self.note_pod(pod, event),
            Event::Node(_, NodeEvent::Unknown) => self.note("node", "Ready=Unknown"),
            Event::Node(_, NodeEvent::Deleted) => self.note("node", "gone"),
            Event::Endpoints(_, endpoints) => self.note_endpoints(endpoints),
            Event::Node(..) | Event::Created(..) | Event::Applied(_) | Event::Deadline => {}
        }
    }
}
