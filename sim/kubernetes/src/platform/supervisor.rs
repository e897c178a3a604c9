//! The cluster in one run.

use churnsim_engine::{HostId, Rng, Time};
use churnsim_scenario::{Cue, Layout, News, Supervisor, World};
use serde_json::{Value, json};

use super::machines::{Ground, Machines, Places};
use super::{ClusterSpec, node_handle};
use crate::Tenant;
use crate::cluster::{Cluster, PodId, Runtime, Setup};

/// The cluster of one run, and the hosts that stand for its pods and nodes.
pub struct Run<S: Tenant> {
    /// Its objects.
    pub cluster: Cluster<S::Pods>,
    pub(super) machines: Machines,
    seen_disturbances: u64,
}

impl<S: Tenant> Run<S> {
    /// A cluster of so many nodes, to which nothing has been applied.
    pub fn new(spec: &ClusterSpec, nodes: usize, places: Places, world: &mut World<S>) -> Self {
        let hosts: Vec<HostId> = (0..nodes).map(|index| world.sim.add_host(&node_handle(index))).collect();
        hosts.iter().for_each(|&host| world.sim.destroy(host));
        let rng = |purpose| Rng::new(world.sim.seed(), purpose, [0, 0]);
        Self {
            cluster: Cluster::new(Setup { nodes, ..spec.setup }, rng("kubernetes")),
            machines: Machines::new(places, hosts, spec.addresses, rng("addresses")),
            seen_disturbances: 0,
        }
    }

    /// That of a world.
    pub fn of(world: &World<S>) -> &Self {
        world.supervisor()
    }

    /// The place of the host's pods, once it has one.
    pub fn pod(&self, host: HostId) -> Option<PodId> {
        self.machines.pod(host)
    }

    /// Gives the cluster a command, before the world has it.
    pub fn act<T>(
        &mut self,
        world: &mut World<S>,
        command: impl FnOnce(&mut Cluster<S::Pods>, &mut dyn Runtime<S::Pods>) -> T,
    ) -> T {
        command(&mut self.cluster, &mut Ground { machines: &mut self.machines, world })
    }

    /// Gives the world's cluster a command.
    pub fn command<T>(
        world: &mut World<S>,
        command: impl FnOnce(&mut Cluster<S::Pods>, &mut dyn Runtime<S::Pods>) -> T,
    ) -> T {
        world.with_supervisor(|run: &mut Self, world| run.act(world, command))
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

    /// Reports those, and each pod at which a rollout has not arrived.
    pub fn follow_up(cue: &Cue<'_, S>) {
        let unfinished = Self::of(&cue.world()).unfinished_work();
        for (host, why) in unfinished {
            let handle = cue.world().handle(host).to_owned();
            cue.fail_follow_up(Some(host), format!("the pod {handle} {why}"));
        }
    }

    fn unfinished_work(&self) -> Vec<(HostId, String)> {
        let waiting = self.expected_pods().filter(|&pod| self.cluster.awaits_update(pod));
        let stalled =
            waiting.map(|pod| (self.machines.host(pod), "is out of date, as its rollout has stalled".to_owned()));
        self.obstacles().chain(stalled).collect()
    }
}

impl<S: Tenant> Supervisor<S> for Run<S> {
    fn run(&mut self, world: &mut World<S>, news: News) {
        let disturbances = world.sim.disturbances();
        let ground = &mut Ground { machines: &mut self.machines, world };
        if std::mem::replace(&mut self.seen_disturbances, disturbances) != disturbances {
            self.cluster.notice_exits(ground);
        }
        if news == News::Some {
            self.cluster.wake_probes(ground);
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

impl<S: Tenant> Layout for Run<S> {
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

    fn is_surplus(&self, host: HostId) -> bool {
        self.machines
            .pod(host)
            .is_some_and(|pod| self.cluster.spec(pod.workload).is_ok_and(|spec| pod.index >= spec.replicas))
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
