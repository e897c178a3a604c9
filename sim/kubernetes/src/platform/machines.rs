//! The engine's hosts under the kubelets. One host stands for all the pods that take one place in turn.

use std::collections::BTreeMap;

use churnsim_engine::{Duration, Fact, HostId, Ip, Key, Power, Rng, fact};
use churnsim_scenario::{Change, World};

use super::block::Addresses;
use crate::api::{Address, Application, Template};
use crate::cluster::{Event, NodeId, PodEvent, PodId, Runtime, Why, WorkloadId};
use crate::tenant::Program;
use crate::{Launch, Tenant, Watched};

/// The facts' names for the last decision on a pod, and for the last pod that turned ready or unready.
const POD: &str = "pod";
const READINESS: &str = "readiness";

/// Which hosts stand for which pods.
pub enum Places {
    /// All are known beforehand.
    Planned {
        /// By the order in which the workloads are first applied, and then by place.
        pods: Vec<Vec<HostId>>,
        /// The name of the first, whose pods alone have names that last.
        first_set: String,
    },
    /// Each workload has one pod, and is named by the handle of that pod's host.
    ByName,
}

/// What a run keeps of its hosts.
pub struct Machines {
    /// By workload, and then by place.
    pods: Vec<Vec<HostId>>,
    /// The same, by host.
    places: Vec<Option<PodId>>,
    pub nodes: Vec<HostId>,
    first_set: Option<String>,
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
    pub fn new(places: Places, nodes: Vec<HostId>, policy: Addresses, rng: Rng) -> Self {
        let mut machines = Self {
            pods: Vec::new(),
            places: Vec::new(),
            nodes,
            first_set: None,
            policy,
            sandboxes: BTreeMap::new(),
            node_addresses: BTreeMap::new(),
            free_addresses: Vec::new(),
            published: BTreeMap::new(),
            rng,
        };
        if let Places::Planned { pods, first_set } = places {
            machines.first_set = Some(first_set);
            pods.into_iter().for_each(|hosts| machines.add_workload(hosts));
        }
        machines
    }

    fn add_workload(&mut self, hosts: Vec<HostId>) {
        let workload = WorkloadId(self.pods.len());
        for (index, host) in hosts.iter().enumerate() {
            self.places.resize(self.places.len().max(host.index() + 1), None);
            self.places[host.index()] = Some(PodId { workload, index });
        }
        self.pods.push(hosts);
    }

    pub fn host(&self, pod: PodId) -> HostId {
        self.pods[pod.workload.0][pod.index]
    }

    pub fn pod(&self, host: HostId) -> Option<PodId> {
        *self.places.get(host.index())?
    }

    pub fn node(&self, host: HostId) -> Option<NodeId> {
        self.nodes.binary_search(&host).ok().map(NodeId)
    }
}

/// The machines at work on a world.
pub struct Ground<'a, S: Tenant> {
    pub machines: &'a mut Machines,
    pub world: &'a mut World<S>,
}

impl<S: Tenant> Ground<'_, S> {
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
                PodEvent::Labelled(_) => Vec::new(),
                PodEvent::Ready | PodEvent::Unready => vec![Key::shared(READINESS)],
                _ => vec![Key::kept(host, POD), Key::steps_on(host)],
            };
            Fact::notable(event.to_string()).reads(causes).writes(effects)
        });
    }
}

impl<S: Tenant> Runtime<S::Pods> for Ground<'_, S> {
    fn now(&self) -> churnsim_engine::Time {
        self.world.sim.now()
    }

    fn set_exists(&mut self, pod: PodId, exists: bool) {
        let host = self.machines.host(pod);
        if exists { self.world.sim.revive(host) } else { self.world.sim.destroy(host) }
    }

    /// The host has had an address that nobody knows since its last pod went.
    fn attach(&mut self, pod: PodId, node: NodeId, template: &Template<S::Pods>) {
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
        S::kill(self.world, host);
    }

    fn start(&mut self, pod: PodId, program: &Program<S>, latest: &Program<S>) -> Result<(), String> {
        let set = self.machines.first_set.as_ref().filter(|_| pod.workload == WorkloadId(0));
        let pod_name = set.map(|set| format!("{set}-{}", pod.index));
        let node_name = &super::node_handle(self.machines.sandboxes[&pod].0.0);
        S::launch(self.world, self.machines.host(pod), Launch { program, latest, pod_name, node_name })
    }

    fn is_running(&self, pod: PodId) -> bool {
        self.world.sim.hosts()[self.machines.host(pod)].has_process()
    }

    /// A frozen process does nothing about it.
    fn terminate(&mut self, pod: PodId, program: &Program<S>) {
        let host = self.machines.host(pod);
        if self.world.sim.hosts()[host].power == Power::Running {
            S::terminate(self.world, host, program);
        }
    }

    fn kill(&mut self, pod: PodId) {
        S::kill(self.world, self.machines.host(pod));
    }

    fn teardown(&self, pod: PodId) -> Duration {
        S::teardown(self.world, self.machines.host(pod))
    }

    fn mount(&mut self, pod: PodId, configs: &[&<S::Pods as Application>::Config]) {
        S::mount(self.world, self.machines.host(pod), configs);
    }

    fn wipe(&mut self, pod: PodId, claim: Option<&str>) {
        S::wipe(self.world, self.machines.host(pod), claim);
    }

    fn passes(&self, pod: PodId, check: &<S::Pods as Application>::Check) -> bool {
        let host = self.machines.host(pod);
        self.world.sim.running(host).is_some() && S::passes(self.world, host, check)
    }

    fn publish(&mut self, name: &str, pods: &[PodId]) {
        let addresses: Vec<Ip> = pods.iter().map(|pod| self.machines.sandboxes[pod].1).collect();
        if self.machines.published.get(name) == Some(&addresses) {
            return;
        }
        S::publish(self.world, name, &addresses);
        self.machines.published.insert(name.to_owned(), addresses);
    }

    fn tell(&mut self, event: Event) {
        match event {
            Event::Created(workload, name) if workload.0 == self.machines.pods.len() => {
                let host = self.world.sim.hosts().find(&name).expect("the workload is named after its host");
                return self.machines.add_workload(vec![host]);
            }
            Event::Created(..) => return,
            Event::Pod(pod, event) => {
                self.record(pod, &event);
                S::watch(self.world, self.machines.host(pod), Watched::Pod(&event));
            }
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
            Event::Endpoints(workload, endpoints) => {
                let first = self.machines.pods[workload.0].first();
                return first.into_iter().for_each(|&host| S::watch(self.world, host, Watched::Endpoints(&endpoints)));
            }
        }
        self.world.note(Change::Major);
    }
}
