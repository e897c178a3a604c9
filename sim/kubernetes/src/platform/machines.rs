//! The engine's hosts under the kubelets. One host stands for all the pods that take one place in turn.

use std::collections::BTreeMap;

use churnsim_engine::{Fact, HostId, Ip, Key, Power, Record, Rng, fact};
use churnsim_scenario::{Change, World};

use super::block::Addresses;
use crate::api::{Address, Template};
use crate::cluster::{Event, NodeId, PodEvent, PodId, Runtime, Why, WorkloadId};
use crate::{Hosted, Launch, Role};

/// The facts' names for the last decision on a pod, and for the last pod that turned ready or unready.
const POD: &str = "pod";
const READINESS: &str = "readiness";

/// What a run keeps of its hosts.
pub struct Machines {
    /// By role, and then by place.
    pub pods: [Vec<HostId>; 2],
    pub nodes: Vec<HostId>,
    set_name: String,
    policy: Addresses,
    /// Each pod's last node and address.
    sandboxes: BTreeMap<PodId, (NodeId, Ip)>,
    /// The addresses of the workloads that use their nodes' own.
    node_addresses: BTreeMap<(WorkloadId, NodeId), Ip>,
    free_addresses: Vec<Ip>,
    published: BTreeMap<String, Vec<Ip>>,
    rng: Rng,
}

impl Machines {
    pub fn new(pods: [Vec<HostId>; 2], nodes: Vec<HostId>, set_name: &str, policy: Addresses, rng: Rng) -> Self {
        Self {
            pods,
            nodes,
            set_name: set_name.to_owned(),
            policy,
            sandboxes: BTreeMap::new(),
            node_addresses: BTreeMap::new(),
            free_addresses: Vec::new(),
            published: BTreeMap::new(),
            rng,
        }
    }

    /// The servers are applied first, so a workload's number is its role's.
    pub fn host(&self, pod: PodId) -> HostId {
        self.pods[pod.workload.0][pod.index]
    }

    pub fn pod(&self, host: HostId) -> Option<PodId> {
        let place = |role: Role| self.pods[role as usize].binary_search(&host).ok();
        Role::BOTH.into_iter().find_map(|role| Some(PodId { workload: WorkloadId(role as usize), index: place(role)? }))
    }

    pub fn node(&self, host: HostId) -> Option<NodeId> {
        self.nodes.binary_search(&host).ok().map(NodeId)
    }
}

/// The machines at work on a world.
pub struct Ground<'a, S: Hosted> {
    pub machines: &'a mut Machines,
    pub world: &'a mut World<S>,
}

impl<S: Hosted> Ground<'_, S> {
    fn record(&mut self, pod: PodId, event: &PodEvent) {
        let host = self.machines.host(pod);
        fact!(self.world.sim.log_of(host), {
            let node = self.machines.sandboxes.get(&pod).map(|(node, _)| self.machines.nodes[node.0]);
            let causes = match event {
                PodEvent::Terminating(Why::Rollout | Why::Surplus) => vec![Key::last_step(), Key::shared(READINESS)],
                PodEvent::Terminating(Why::Evicted | Why::Tainted) | PodEvent::Collected => {
                    [host].into_iter().chain(node).map(Key::steps_on).collect()
                }
                PodEvent::Terminating(_) | PodEvent::Unschedulable => vec![Key::last_step()],
                _ => vec![Key::kept(host, POD)],
            };
            // The system's own facts read what steps have done to a host, and these take the place of steps.
            let effects = match event {
                PodEvent::Ready | PodEvent::Unready => vec![Key::shared(READINESS)],
                _ => vec![Key::kept(host, POD), Key::steps_on(host)],
            };
            Fact::notable(event.to_string()).reads(causes).writes(effects)
        });
    }
}

impl<S: Hosted> Runtime<S> for Ground<'_, S> {
    fn now(&self) -> churnsim_engine::Time {
        self.world.sim.now()
    }

    fn set_exists(&mut self, pod: PodId, exists: bool) {
        let host = self.machines.host(pod);
        if exists { self.world.sim.revive(host) } else { self.world.sim.destroy(host) }
    }

    /// The host has had an address that nobody knows since its last pod went.
    fn attach(&mut self, pod: PodId, node: NodeId, template: &Template<S>) {
        let host = self.machines.host(pod);
        let Machines { node_addresses, free_addresses, policy, rng, .. } = &mut *self.machines;
        let fresh = self.world.sim.hosts()[host].identity.ip;
        let ip = match (template.address, *policy) {
            (Address::OfNode, _) => *node_addresses.entry((pod.workload, node)).or_insert(fresh),
            (_, Addresses::Reused) if !free_addresses.is_empty() => {
                let index = rng.index(free_addresses.len());
                free_addresses.swap_remove(index)
            }
            _ => fresh,
        };
        // Two pods on one node cannot both have its ports, and the second is then reached by nobody.
        _ = self.world.sim.change_ip(host, Some(ip));
        self.machines.sandboxes.insert(pod, (node, ip));
    }

    fn detach(&mut self, pod: PodId) {
        let host = self.machines.host(pod);
        let (_, ip) = self.machines.sandboxes[&pod];
        if self.world.sim.hosts().holder(ip) == Some(host) {
            self.world.sim.change_ip(host, None).expect("a fresh address is free");
            let is_of_node = self.machines.node_addresses.values().any(|&address| address == ip);
            self.machines.free_addresses.extend((!is_of_node).then_some(ip));
        }
        self.world.sim.kill(host);
    }

    fn start(&mut self, pod: PodId, program: &S::Program, latest: &S::Program) -> Result<(), String> {
        let is_server = pod.workload.0 == Role::Server as usize;
        let pod_name = is_server.then(|| format!("{}-{}", self.machines.set_name, pod.index));
        let node_name = &super::node_handle(self.machines.sandboxes[&pod].0.0);
        S::launch(self.world, self.machines.host(pod), Launch { program, latest, pod_name, node_name })
    }

    fn is_running(&self, pod: PodId) -> bool {
        self.world.sim.hosts()[self.machines.host(pod)].has_process()
    }

    /// A frozen process does nothing about it.
    fn terminate(&mut self, pod: PodId, program: &S::Program) {
        let host = self.machines.host(pod);
        if self.world.sim.hosts()[host].power == Power::Running {
            S::terminate(self.world, host, program);
        }
    }

    fn kill(&mut self, pod: PodId) {
        self.world.sim.kill(self.machines.host(pod));
    }

    fn wipe(&mut self, pod: PodId) {
        let host = self.machines.host(pod);
        *self.world.sim.disk_mut(host) = Default::default();
        self.world.sim.hosts_mut().set_id(host, None);
        S::note_wipe(self.world, host);
    }

    fn passes(&self, pod: PodId, check: &S::Check) -> bool {
        let host = self.machines.host(pod);
        self.world.sim.running(host).is_some() && S::passes(self.world, host, check)
    }

    /// A pod's search list completes the shorter forms of `NAME.NAMESPACE.svc`.
    fn publish(&mut self, name: &str, pods: &[PodId]) {
        let addresses: Vec<Ip> = pods.iter().map(|pod| self.machines.sandboxes[pod].1).collect();
        if self.machines.published.get(name) == Some(&addresses) {
            return;
        }
        let shorter = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0)).take(3);
        for form in shorter.chain([&*format!("{name}.cluster.local")]) {
            self.world.sim.dns_mut().set(form, Record::Pinned(addresses.clone()));
        }
        self.machines.published.insert(name.to_owned(), addresses);
    }

    fn tell(&mut self, event: Event) {
        match event {
            Event::Pod(pod, event) => self.record(pod, &event),
            Event::Node(node, event) => {
                let host = self.machines.nodes[node.0];
                fact!(self.world.sim.log_of(host), {
                    let pods = self.machines.sandboxes.iter().filter(|(_, (own, _))| *own == node);
                    let hosts = pods.map(|(&pod, _)| self.machines.host(pod)).chain([host]);
                    let causes = [Key::steps_on(host), Key::last_step()];
                    Fact::notable(event.to_string()).reads(causes).writes(hosts.map(Key::steps_on))
                });
            }
            Event::Applied(_) | Event::Deadline => {}
            Event::Endpoints(..) => return,
        }
        self.world.note(Change::Major);
    }
}
