//! The cluster in one run.

use churnsim_engine::{HostId, Rng, Time};
use churnsim_scenario::{Layout, News, Supervisor, World};
use serde_json::{Value, json};

use super::apply::apply_part;
use super::machines::{Ground, Machines};
use super::{Kubernetes, node_handle};
use crate::cluster::{Cluster, PodId};
use crate::{Hosted, Role};

pub struct Run<S: Hosted> {
    pub cluster: Cluster<S>,
    pub machines: Machines,
    seen_disturbances: u64,
}

impl<S: Hosted> Run<S> {
    /// Adds the hosts that the system has not, and applies the manifests. A host exists only while its pod is wanted.
    pub fn start(platform: &Kubernetes<S>, world: &mut World<S>, handles: &[String]) -> Self {
        let pods = Role::BOTH.map(|role| {
            let own = (0..).map(|index| role.handle(index)).take_while(|handle| handles.contains(handle));
            let host =
                |handle: String| world.sim.hosts().find(&handle).unwrap_or_else(|| S::add_host(world, role, &handle));
            own.map(host).collect::<Vec<_>>()
        });
        let nodes: Vec<HostId> =
            (0..platform.setup.nodes).map(|index| world.sim.add_host(&node_handle(index))).collect();
        let unwanted = Role::BOTH.into_iter().flat_map(|role| &pods[role as usize][platform.release.count(role)..]);
        unwanted.chain(&nodes).for_each(|&host| world.sim.destroy(host));
        let rng = |purpose| Rng::new(world.sim.seed(), purpose, [0, 0]);
        let mut run = Self {
            cluster: Cluster::new(platform.setup, rng("kubernetes")),
            machines: Machines::new(
                pods,
                nodes,
                &platform.release.servers.spec.name,
                platform.addresses,
                rng("addresses"),
            ),
            seen_disturbances: 0,
        };
        let ground = &mut Ground { machines: &mut run.machines, world };
        for (_, part) in platform.release.parts() {
            apply_part(&mut run.cluster, ground, part, part.spec.clone()).expect("a new workload is not refused");
        }
        run
    }

    pub fn of(world: &World<S>) -> &Self {
        world.supervisor()
    }

    /// Gives the cluster a command.
    pub fn command<T>(world: &mut World<S>, command: impl FnOnce(&mut Cluster<S>, &mut Ground<S>) -> T) -> T {
        world.with_supervisor(|run: &mut Self, world| {
            command(&mut run.cluster, &mut Ground { machines: &mut run.machines, world })
        })
    }

    /// The wanted pods, apart from those that a step has taken down with their node.
    fn expected_pods(&self) -> impl Iterator<Item = PodId> {
        let wanted = self.cluster.specs().flat_map(|(workload, _)| self.cluster.wanted(workload));
        wanted.filter(|&pod| self.cluster.home_of(pod).is_none_or(|node| !self.cluster.is_lost(node)))
    }

    /// Each pod that cannot run, and why not.
    pub fn obstacles(&self) -> impl Iterator<Item = (HostId, String)> {
        self.expected_pods().filter_map(|pod| Some((self.machines.host(pod), self.cluster.obstacle(pod)?)))
    }

    /// The same, and each pod at which a rollout has not arrived.
    pub fn unfinished_work(&self) -> Vec<(HostId, String)> {
        let waiting = self.expected_pods().filter(|&pod| self.cluster.awaits_update(pod));
        let stalled =
            waiting.map(|pod| (self.machines.host(pod), "is out of date, as its rollout has stalled".to_owned()));
        self.obstacles().chain(stalled).collect()
    }
}

impl<S: Hosted> Supervisor<S> for Run<S> {
    fn run(&mut self, world: &mut World<S>, news: News) {
        let disturbances = world.sim.disturbances();
        let now = world.sim.now();
        let ground = &mut Ground { machines: &mut self.machines, world };
        if std::mem::replace(&mut self.seen_disturbances, disturbances) != disturbances {
            self.cluster.notice_exits(ground);
        }
        if news == News::Some {
            self.cluster.wake_probes(now);
        }
        self.cluster.run(ground);
    }

    fn next_due(&self) -> Time {
        self.cluster.next_due()
    }

    fn busy_until(&self) -> Time {
        self.cluster.last_due()
    }

    fn layout(&self) -> &dyn Layout {
        self
    }
}

impl<S: Hosted> Layout for Run<S> {
    fn machines(&self) -> &[HostId] {
        &self.machines.nodes
    }

    fn machine_of(&self, host: HostId) -> Option<HostId> {
        Some(self.machines.nodes[self.cluster.node_of(self.machines.pod(host)?)?.0])
    }

    fn zone_of(&self, machine: HostId) -> Option<usize> {
        Some(self.cluster.zone_of(self.machines.node(machine)?))
    }

    fn role(&self, machine: HostId) -> Option<&'static str> {
        Some(match self.machines.node(machine)? {
            node if self.cluster.is_deleted(node) => "absent",
            node if self.cluster.is_lost(node) => "down",
            node if self.cluster.is_cordoned(node) => "cordoned",
            _ => "running",
        })
    }

    fn describe(&self, host: HostId) -> Option<(&'static str, Value)> {
        let pod = self.machines.pod(host)?;
        let state = json!({
            "node": self.cluster.node_of(pod).map(|node| node_handle(node.0)).unwrap_or_default(),
            "ready": self.cluster.is_ready(pod),
            "terminating": self.cluster.is_terminating(pod),
            "up_to_date": self.cluster.is_up_to_date(pod),
        });
        Some(("pod", state))
    }
}
