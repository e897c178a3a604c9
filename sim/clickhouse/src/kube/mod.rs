//! Kubernetes: the objects in its API, and what the StatefulSet controller, the kubelet and DNS make of them.

mod config_maps;
mod kubelet;
mod stateful_set;

use std::sync::Arc;

use churnsim_engine::{Duration, HostId, Rng, Sim, Time};

pub use self::config_maps::{Cluster, Common, Files, Shard};
pub use self::kubelet::Exit;
use crate::input::HostSpec;
use crate::server::{Server, Volume};
use crate::site::{Look, Program, Site};

#[derive(Default)]
pub struct Kube {
    pub maps: config_maps::ConfigMaps,
    /// One for each of the engine's hosts.
    pub slots: Vec<Slot>,
}

/// All that goes by one host's name. Each host has a Kubernetes node of its own.
pub struct Slot {
    /// The host's own ConfigMap and its Service.
    pub config: Option<Arc<HostSpec>>,
    pub set: Option<StatefulSet>,
    pub pod: Option<Pod>,
    pub server: Option<Server>,
    pub volume: Option<Volume>,
    /// A deleted claim lasts as long as the pod that uses it.
    pub is_claim_deleted: bool,
    /// Until when the node's cache serves the first version of the common ConfigMap.
    pub stale_until: Time,
    pub slow_load: Duration,
    pub slow_termination: Duration,
    /// From when the cluster's DNS gives the present pod's address.
    pub resolves_from: Time,
    serial: Serial,
    pub rng: Rng,
}

pub struct StatefulSet {
    pub spec: Arc<HostSpec>,
    pub wants_pod: bool,
    /// It lasts as long as its pod.
    pub is_deleted: bool,
}

pub struct Pod {
    serial: Serial,
    pub spec: Arc<HostSpec>,
    pub is_terminating: bool,
    /// The operator's `ready` label.
    pub has_label: bool,
    pub passes_probe: bool,
    pub restarts: u32,
    /// The wait before the container's next restart.
    pub back_off: Duration,
    /// The ConfigMaps as the container sees them.
    pub mounted: Option<Files>,
    next_sync: Time,
    is_sync_due: bool,
    container: kubelet::Container,
}

/// Tells a pod or container from an earlier one of the same name.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Serial(u32);

pub enum Event {
    StartContainer(Serial),
    Probe(Serial),
    EndContainer(Serial, Exit),
    Sync(Serial),
    PodGone(Serial),
    DnsTurns,
    /// Starts the operator's or Keeper's container.
    Revive,
}

impl Kube {
    /// The host with that handle, which is added if it is new.
    pub fn host(&mut self, sim: &mut Sim<Program>, handle: &str) -> HostId {
        sim.hosts().find(handle).unwrap_or_else(|| {
            self.slots.push(Slot {
                config: None,
                set: None,
                pod: None,
                server: None,
                volume: None,
                is_claim_deleted: false,
                stale_until: Time::ZERO,
                slow_load: Duration::ZERO,
                slow_termination: Duration::ZERO,
                resolves_from: Time::ZERO,
                serial: Serial::default(),
                rng: Rng::new(sim.seed(), "node", [churnsim_engine::Digest::of(handle).value(), 0]),
            });
            sim.add_host(handle)
        })
    }
}

impl Slot {
    fn next_serial(&mut self) -> Serial {
        self.serial.0 += 1;
        self.serial
    }

    pub fn exists(&self) -> bool {
        self.set.is_some() || self.pod.is_some()
    }

    /// Whether the client Service sends queries here.
    pub fn is_ready(&self) -> bool {
        self.pod.as_ref().is_some_and(|pod| pod.passes_probe && pod.has_label && !pod.is_terminating)
    }
}

impl Look<'_> {
    /// Whether the host is the operator's or Keeper's.
    pub fn is_deployment(self, host: HostId) -> bool {
        [self.model.operator.host, self.model.keeper.host].contains(&host)
    }
}

impl Site<'_> {
    pub fn on_kube_event(&mut self, host: HostId, event: Event) {
        let pod = self.slot(host).pod.as_ref();
        let (pod, container) = (pod.map(|pod| pod.serial), pod.map(|pod| pod.container.serial));
        match event {
            Event::StartContainer(serial) if container == Some(serial) => self.start_container(host),
            Event::Probe(serial) if container == Some(serial) => self.probe(host),
            Event::EndContainer(serial, exit) if container == Some(serial) => self.end_container(host, exit),
            Event::Sync(serial) if pod == Some(serial) => self.sync_if_due(host),
            Event::PodGone(serial) if pod == Some(serial) => self.remove_pod(host),
            Event::DnsTurns => self.refresh_dns_soon(),
            Event::Revive => self.start_deployment(host),
            _ => {}
        }
    }

    pub fn remind(&mut self, host: HostId, after: Duration, event: Event) {
        self.sim.remind(host, after, crate::site::Event::Kube(event));
    }

    /// Starts the operator or Keeper, unless it is up.
    pub fn start_deployment(&mut self, host: HostId) {
        if self.sim.process(host).is_none() {
            self.sim.start(host, |_, ()| Program);
            if host == self.model.operator.host {
                self.start_operator();
            }
        }
    }

    pub fn stop_deployment(&mut self, host: HostId) {
        self.sim.kill(host);
        if host == self.model.operator.host {
            self.cancel_pass();
        }
    }
}
