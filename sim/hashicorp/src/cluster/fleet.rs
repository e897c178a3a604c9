//! The hosts as an operator has provisioned them: role, release and config, and the DNS names that find the servers.

use std::ops::Index;
use std::sync::Arc;

use churnsim_engine::{Fact, HostId, Ip, Key, Name, NameMap, Record, Sim, fact};

use super::setup::localise;
use super::verbs::Addition;
use super::{Agent, Cluster, ClusterId, Clusters, Product};
use crate::cause_keys::PROCESS;
use crate::config::{Config, Layer, Role};
use crate::release::Version;

/// What a host's next process will be.
pub struct Machine<P: Agent> {
    pub cluster: ClusterId,
    pub role: Role,
    pub rules: P::Behaviour,
    pub config: Arc<P::Config>,
    /// The version that it was made with, or that its last pod's image had.
    image: Version,
    /// What steps have laid over its config.
    edits: Vec<Layer<P::Config>>,
}

pub struct Fleet<P: Agent> {
    /// By host. A platform's own hosts have none.
    machines: Vec<Option<Machine<P>>>,
    /// The server hosts of each cluster, destroyed ones included.
    servers: Vec<Vec<HostId>>,
    /// The DNS names that were made to follow a cluster's servers. Each cluster's own comes first, in their order.
    service_names: Vec<(String, ClusterId)>,
    /// Every handle that the run can come to have.
    handles: Vec<String>,
    last_to_use_name: NameMap<HostId>,
}

impl<P: Product> Fleet<P> {
    pub fn build(system: &Clusters<P>, sim: &mut Sim<P>, handles: &[String]) -> Self {
        let mut fleet = Self {
            machines: Vec::new(),
            servers: vec![Vec::new(); system.clusters.len()],
            service_names: Vec::new(),
            handles: handles.to_vec(),
            last_to_use_name: NameMap::default(),
        };
        for (index, cluster) in system.clusters.iter().enumerate() {
            fleet.follow_servers(sim, &cluster.service_name(), ClusterId(index));
            for (role, handle) in cluster.initial_hosts() {
                let host = fleet.add_as(system, sim, ClusterId(index), role, &handle);
                for (_, layer) in cluster.node_configs.iter().filter(|(configured, _)| *configured == handle) {
                    fleet.reconfigure(sim, host, layer);
                }
            }
        }
        sim.hosts().ids().for_each(|host| fleet.take_configured_address(sim, host));
        (0..system.clusters.len()).for_each(|cluster| fleet.give_servers_the_join_addresses(sim, ClusterId(cluster)));
        fleet
    }

    /// Adds a stopped host with the next handle of its group, and the group's config.
    pub fn add(&mut self, system: &Clusters<P>, sim: &mut Sim<P>, cluster: ClusterId, role: Role) -> HostId {
        let count =
            self.machines.iter().flatten().filter(|machine| (machine.cluster, machine.role) == (cluster, role)).count();
        let handle = format!("{}{}", system.clusters[cluster.0].series(role), count + 1);
        let host = self.add_as(system, sim, cluster, role, &handle);
        // A real node may happen to be named like a handle.
        if system.clusters[cluster.0].found.iter().any(|found| found.name.as_ref() == Some(&handle)) {
            sim.hosts_mut().rename(host, None);
        }
        host
    }

    pub fn reconfigure(&mut self, sim: &mut Sim<P>, host: HostId, layer: &Layer<P::Config>) {
        layer.apply(self.config_mut(host));
        self.machine_mut(host).edits.push(layer.clone());
        self.take_up_config(sim, host);
    }

    /// Gives a host the config of a new container, and its release unless that is as before, so that an `upgrade` lasts.
    pub fn install_image(
        &mut self,
        sim: &mut Sim<P>,
        host: HostId,
        cluster: &Cluster<P>,
        image: Version,
        mut config: P::Config,
    ) {
        let machine = self.machine_mut(host);
        if std::mem::replace(&mut machine.image, image) != image {
            machine.rules = cluster.behaviour(image);
        }
        machine.edits.iter().for_each(|layer| layer.apply(&mut config));
        machine.config = Arc::new(config);
        self.take_up_config(sim, host);
    }

    fn machine_mut(&mut self, host: HostId) -> &mut Machine<P> {
        self.machines[host.index()].as_mut().expect("the host is the product's")
    }

    fn take_up_config(&mut self, sim: &mut Sim<P>, host: HostId) {
        let service_name = self.service_names[self[host].cluster.0].0.clone();
        let config = self.config_mut(host);
        localise::<P>(config, &service_name);
        // The name is the host's from now on, so that a later `rename` changes it.
        if let Some(name) = config.node_mut().name.take() {
            sim.hosts_mut().rename(host, Some(&name));
        }
    }

    /// The cluster and the role of each host that a step adds.
    pub fn newcomers(&self, addition: &Addition<P>, original: Option<HostId>) -> Vec<(ClusterId, Role)> {
        let like = original.map(|original| &self[original]);
        let cluster = addition.cluster.or(like.map(|it| it.cluster)).expect("a cluster or an original is named");
        let one_clone = like.filter(|_| addition.counts.is_empty()).map(|it| (it.role, 1));
        let counts = addition.counts.iter().copied().chain(one_clone);
        counts.flat_map(|(role, count)| std::iter::repeat_n((cluster, role), count as usize)).collect()
    }

    /// Gives an added host its step's config, and its original's node ID if it is a clone.
    pub fn equip(&mut self, sim: &mut Sim<P>, host: HostId, original: Option<HostId>, config: &Layer<P::Config>) {
        if let Some(id) = original.map(|original| sim.hosts()[original].identity.id) {
            sim.hosts_mut().set_id(host, Some(id));
        }
        self.reconfigure(sim, host, config);
        self.take_configured_address(sim, host);
    }

    pub fn config_mut(&mut self, host: HostId) -> &mut P::Config {
        Arc::make_mut(&mut self.machine_mut(host).config)
    }

    /// Moves a new host to the address that its config binds, if that is free.
    fn take_configured_address(&self, sim: &mut Sim<P>, host: HostId) {
        let Some(ip) = self[host].config.node().address else { return };
        match sim.change_ip(host, Some(ip)) {
            Err(holder) if sim.hosts()[holder].boots == 0 && self[holder].config.node().address != Some(ip) => {
                sim.swap_ips([host, holder])
            }
            Ok(()) | Err(_) => {}
        }
    }

    pub fn upgrade(&mut self, host: HostId, rules: P::Behaviour) {
        self.machine_mut(host).rules = rules;
    }

    pub fn start(&mut self, sim: &mut Sim<P>, host: HostId) {
        if self[host].config.node().keeps_id {
            self.config_mut(host).node_mut().id.get_or_insert(sim.hosts()[host].identity.id);
        }
        let Machine { cluster, ref config, .. } = self[host];
        let config = Arc::clone(config);
        if config.node().id.is_some() {
            sim.hosts_mut().set_id(host, config.node().id);
        }
        // A name in a join list that stands for nothing else is taken to be the operator's name for the servers.
        for name in &config.node().retry_join {
            let is_known =
                name.parse::<Ip>().is_ok() || sim.dns().get(name).is_some() || sim.hosts().known_name(name).is_some();
            if !is_known && !self.handles.contains(name) {
                self.follow_servers(sim, name, cluster);
            }
        }
        self.last_to_use_name.insert(sim.hosts()[host].identity.name, host);
        sim.start(host, |cx, disk| {
            fact!(cx, {
                let text = format!("starts as {} at {}", cx.text(cx.identity().name), cx.ip());
                Fact::notable(text).writes([Key::own(PROCESS)]).reads([Key::steps_on(host)])
            });
            P::start(cx, &self[host], disk)
        });
    }

    pub fn is_server(&self, host: HostId) -> bool {
        self[host].role == Role::Server
    }

    pub fn servers(&self, cluster: ClusterId) -> &[HostId] {
        &self.servers[cluster.0]
    }

    pub fn clusters(&self) -> impl Iterator<Item = ClusterId> + use<P> {
        (0..self.servers.len()).map(ClusterId)
    }

    /// The host that last started under that name.
    pub fn host_named(&self, name: Name) -> Option<HostId> {
        self.last_to_use_name.get(name).copied()
    }

    fn add_as(&mut self, system: &Clusters<P>, sim: &mut Sim<P>, id: ClusterId, role: Role, handle: &str) -> HostId {
        let host = sim.add_host(handle);
        let cluster = &system.clusters[id.0];
        let rules = cluster.behaviour(cluster.version);
        let config = Arc::clone(cluster.config(role));
        self.machines.resize_with(host.index(), || None);
        self.machines.push(Some(Machine {
            cluster: id,
            role,
            rules,
            config,
            image: cluster.version,
            edits: Vec::new(),
        }));
        if role == Role::Server {
            self.servers[id.0].push(host);
            for (name, _) in self.service_names.iter().filter(|(_, cluster)| *cluster == id) {
                if matches!(sim.dns().get(name), Some(Record::Following(_))) {
                    sim.dns_mut().set(name, Record::Following(self.servers[id.0].clone()));
                }
            }
        }
        host
    }

    fn follow_servers(&mut self, sim: &mut Sim<P>, name: &str, cluster: ClusterId) {
        sim.dns_mut().set(name, Record::Following(self.servers[cluster.0].clone()));
        self.service_names.push((name.to_owned(), cluster));
    }

    /// A user's own join list names the user's own servers, so its addresses go to the servers, in order.
    fn give_servers_the_join_addresses(&self, sim: &mut Sim<P>, cluster: ClusterId) {
        let mut listed: Vec<Ip> = Vec::new();
        for machine in self.machines.iter().flatten().filter(|machine| machine.cluster == cluster) {
            let addresses = machine.config.node().retry_join.iter().filter_map(|name| name.parse().ok());
            addresses.for_each(|ip| listed.extend((!listed.contains(&ip)).then_some(ip)));
        }
        let is_placed = |host: HostId| {
            self[host].config.node().address.is_some() || listed.contains(&sim.hosts()[host].identity.ip)
        };
        let servers: Vec<HostId> = self.servers(cluster).iter().copied().filter(|&host| !is_placed(host)).collect();
        listed.retain(|&ip| sim.hosts().holder(ip).is_none());
        for (host, ip) in servers.into_iter().zip(listed) {
            sim.change_ip(host, Some(ip)).expect("the address is free");
        }
    }
}

impl<P: Agent> Index<HostId> for Fleet<P> {
    type Output = Machine<P>;

    fn index(&self, host: HostId) -> &Machine<P> {
        self.machines[host.index()].as_ref().expect("the host is the product's")
    }
}
