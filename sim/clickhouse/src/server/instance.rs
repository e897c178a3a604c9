//! The boundary of a server. Within it are its memory and its volume. Keeper and the other servers are reached only
//! through the requests here, each of which succeeds or fails by the network and by the state of the one asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::{Digest, Duration, DurationRange, HostId, HostLog, Ip, Port, Rng, Time};
use churnsim_scenario::Change;

use super::fleet::{Fleet, Look};
use super::memory::Server;
use super::storage::LossCause;
use super::volume::Volume;
use crate::branch::Branch;
use crate::config::{Cluster, Container, Files, Shard, Version};
use crate::exception::{Code, Exception, Outcome};
use crate::keeper::{Origin, Registration, Replica, Row, Session, Tree};
use crate::program::{Chore, Event, HTTP, KEEPER, NATIVE, Sim, Timer};
use crate::sql::{Name, ObjectName};

/// A server that has a process, for what changes nothing.
#[derive(Clone, Copy)]
pub struct View<'a> {
    look: Look<'a>,
    pub host: HostId,
    pub memory: &'a Server,
    pub volume: &'a Volume,
}

/// The same, for what does.
pub struct Instance<'a> {
    sim: &'a mut Sim,
    fleet: &'a mut Fleet,
    pub host: HostId,
}

/// A connection to another server.
#[derive(Clone, Copy)]
pub struct Peer<'a>(View<'a>);

/// What hosts share in [`View::read_all`] at one instant. For a version of a cluster and a schema: from when DNS gives
/// a twin in every shard.
#[derive(Default)]
pub struct Twins(BTreeMap<(usize, Digest), Time>);

fn unreachable() -> Exception {
    Code::AllConnectionTriesFailed.with("All connection tries failed")
}

impl<'a> Look<'a> {
    pub fn view(self, host: HostId) -> Option<View<'a>> {
        Some(View { look: self, host, memory: self.server(host)?, volume: self.volume(host)? })
    }

    /// The host's server, if it would answer `/ping`.
    pub fn serving(self, host: HostId) -> Option<View<'a>> {
        self.view(host).filter(|view| view.memory.is_listening && self.sim.running(host).is_some())
    }

    /// The same, for a client.
    pub fn connect(self, host: HostId) -> Outcome<View<'a>> {
        self.serving(host).ok_or_else(|| Code::NetworkError.with(format!("Connection refused ({})", self.handle(host))))
    }
}

impl Fleet {
    pub fn instance<'a>(&'a mut self, sim: &'a mut Sim, host: HostId) -> Option<Instance<'a>> {
        Look { sim, fleet: self }.view(host)?;
        Some(Instance { sim, fleet: self, host })
    }

    /// A client's connection.
    pub fn connect<'a>(&'a mut self, sim: &'a mut Sim, host: HostId) -> Outcome<Instance<'a>> {
        Look { sim, fleet: self }.connect(host)?;
        Ok(Instance { sim, fleet: self, host })
    }

    /// The operator's. Its user is admitted only from the address in the users ConfigMap.
    pub fn connect_operator<'a>(
        &'a mut self,
        sim: &'a mut Sim,
        operator: HostId,
        host: HostId,
    ) -> Outcome<Instance<'a>> {
        let look = Look { sim, fleet: self };
        let timeout = || Code::NetworkError.with(format!("Timeout connecting to {}", look.handle(host)));
        let reached = look.dial(operator, host, HTTP, sim.now()).ok_or_else(timeout)?;
        if look.connect(reached)?.memory.config.operator_ip != sim.hosts()[operator].identity.ip {
            return Err(Code::AuthenticationFailed.with("clickhouse_operator: Authentication failed"));
        }
        self.connect(sim, reached)
    }

    /// Starts a process in a pod that has its ConfigMaps.
    pub fn launch(&mut self, sim: &mut Sim, host: HostId, container: &Container) {
        self.mount_volumes(sim, host, container);
        sim.start(host, |_, ()| crate::program::Program);
        let config = self[host].mounted.clone().expect("the kubelet mounts before it starts");
        let session = Session(sim.hosts()[host].boots);
        self[host].server = Some(Server::new(config, container.version, session, sim.now()));
        self.keeper.set_session(host, session, Time::NEVER);
        Instance { sim, fleet: self, host }.start();
    }

    /// The cluster's DNS gives that address from now on. Each server learns it at its next refresh.
    pub fn publish(&mut self, sim: &mut Sim, host: HostId, ip: Ip) {
        if self[host].add_address(sim.now(), ip) {
            self.hosts(sim)
                .for_each(|other| self.instance(sim, other).into_iter().for_each(Instance::refresh_dns_soon));
        }
        self.mark(Change::Minor);
    }
}

impl<'a> View<'a> {
    pub(super) fn now(self) -> Time {
        self.look.sim.now()
    }

    /// Whether it takes connections, and is not frozen.
    pub(super) fn is_serving(self) -> bool {
        self.look.serving(self.host).is_some()
    }

    pub(super) fn name_of(self, host: HostId) -> &'a str {
        self.look.handle(host)
    }

    /// `system.clusters` in a few words.
    pub(super) fn describe_clusters(self) -> String {
        self.memory.config.common.describe(self.look.sim.hosts())
    }

    /// By the address in its DNS cache.
    pub(super) fn peer(self, to: HostId, port: Port) -> Option<Peer<'a>> {
        self.look.serving(self.look.dial(self.host, to, port, self.memory.dns_as_of)?).map(Peer)
    }

    /// The server at an address such as `chi-shop-c1-1-0.db:9000`, if that is one of the installation's.
    pub(super) fn peer_at(self, address: &str) -> Option<Outcome<Peer<'a>>> {
        let service = address.split(['.', ':']).next()?;
        let is_named = |host: &HostId| {
            let files = self.look.fleet[*host].mounted.as_ref();
            files.and_then(|files| files.macro_value("replica")).is_some_and(|name| **name == *service)
        };
        let host = self.look.fleet.hosts(self.look.sim).find(is_named)?;
        Some(self.peer(host, NATIVE).ok_or_else(unreachable))
    }

    /// What its session can read in Keeper.
    pub(super) fn keeper(self) -> Outcome<&'a Tree> {
        let keeper = &self.look.fleet.keeper;
        let unconfigured = || Code::NoZookeeper.with("There is no Zookeeper configuration in server config");
        let tree = self.memory.tree.ok_or_else(unconfigured)?;
        if self.look.sim.running(keeper.host).is_none() || !self.look.has_route(self.host, keeper.host, KEEPER) {
            return Err(Code::KeeperException.with("All connection tries failed while connecting to ZooKeeper"));
        }
        Ok(keeper.tree(tree))
    }

    /// Asks Keeper for the replica's `is_active` node. The session of a server that is cut off has expired.
    pub(super) fn is_active(self, registration: Registration) -> bool {
        let keeper = &self.look.fleet.keeper;
        match keeper.active_until(registration) {
            Some(Time::NEVER) => self.look.has_route(registration.host, keeper.host, KEEPER),
            expiry => expiry.is_some_and(|expiry| self.now() < expiry),
        }
    }

    /// A shortcut for observers, which no server takes: whether each shard has a twin, a sound server with the same
    /// schema that this one can reach. A read through the cluster is then sure to work.
    pub(super) fn has_twins(self, cluster: &Cluster, twins: &mut Twins) -> bool {
        let schema = self.volume.schema().digest;
        let is_twin = |peer: &&HostId| {
            self.look.serving(**peer).is_some_and(|it| it.memory.is_whole() && it.volume.schema().digest == schema)
        };
        let known_from = |shard: &Shard| {
            shard
                .replicas
                .iter()
                .filter(is_twin)
                .map(|&twin| self.look.resolves_from(twin))
                .min()
                .unwrap_or(Time::NEVER)
        };
        let key = (std::ptr::from_ref(cluster).addr(), schema);
        let all_known =
            *twins.0.entry(key).or_insert_with(|| cluster.shards.iter().map(known_from).max().unwrap_or_default());
        let reaches =
            |shard: &Shard| shard.replicas.iter().filter(is_twin).any(|&twin| self.peer(twin, NATIVE).is_some());
        self.memory.dns_as_of >= all_known && !self.look.sim.network().has_faults()
            || cluster.shards.iter().all(reaches)
    }
}

impl<'a> Peer<'a> {
    pub fn has_table(self, name: &ObjectName) -> bool {
        name.is_built_in() || self.0.table(name).is_ok()
    }

    pub fn read(self, name: &ObjectName, columns: Option<&[Name]>, depth: u32) -> Outcome {
        self.0.read_at(name, columns, depth)
    }

    pub fn rows(self, name: &ObjectName, depth: u32) -> Outcome<Vec<Row>> {
        self.0.rows_at(name, depth)
    }

    /// `system.databases` and `system.tables`.
    pub fn list(self) -> Outcome<&'a Volume> {
        self.0.memory.lists_tables().map(|()| self.0.volume)
    }

    /// Whether it has the part for its replica at that path. `None` if it serves no such replica.
    pub fn offers(self, path: &str, row: Row) -> Option<bool> {
        let is_replica = |replica: &Replica| *replica.path == *path;
        let table = self.0.volume.tables().find(|table| table.replica.as_ref().is_some_and(is_replica))?;
        self.0.table(&table.object.name).ok().map(|table| table.rows.contains(&row))
    }
}

impl Instance<'_> {
    pub fn view(&self) -> View<'_> {
        Look { sim: self.sim, fleet: self.fleet }.view(self.host).expect("an instance has a process")
    }

    pub(super) fn memory(&mut self) -> &mut Server {
        self.fleet[self.host].server.as_mut().expect("an instance has a process")
    }

    pub(super) fn volume(&mut self) -> &mut Volume {
        self.fleet[self.host].storage.volume.as_mut().expect("a process has a volume")
    }

    /// The config files as they are now.
    pub(super) fn files(&self) -> Files {
        self.fleet[self.host].mounted.clone().expect("a process has its ConfigMaps")
    }

    /// The first release that knows each setting that the scenario has dated.
    pub(super) fn setting_dates(&self) -> Arc<[(String, Version)]> {
        Arc::clone(&self.fleet.setting_since)
    }

    pub(super) fn slow_load(&self) -> Duration {
        self.fleet[self.host].slow_load
    }

    /// How much longer than an idle server it takes to end.
    pub(super) fn shutdown_delay(&self) -> Duration {
        self.fleet.wait_for_clients + self.fleet[self.host].slow_termination
    }

    /// How long the rows that existed at time 0 take to copy.
    pub(super) fn copy_time(&self) -> Duration {
        self.fleet.copy_time
    }

    /// How long their parts take to check against Keeper.
    pub(super) fn activation_time(&self) -> DurationRange {
        self.fleet.activation
    }

    pub(super) fn rng(&mut self) -> &mut Rng {
        &mut self.fleet[self.host].rng
    }

    pub(super) fn new_row(&mut self, origin: Origin) -> Row {
        self.fleet.new_row(origin)
    }

    pub(super) fn new_uuid(&mut self) -> u32 {
        self.fleet.new_uuid()
    }

    pub(super) fn log(&mut self) -> HostLog<'_> {
        self.sim.log_of(self.host)
    }

    /// Something to write from its own state, if anybody reads the log.
    pub(super) fn describe(&mut self, text: impl FnOnce(View) -> String) -> Option<String> {
        (self.log().is_logging() || self.log().is_traced()).then(|| text(self.view()))
    }

    pub(super) fn reach(&mut self, branch: Branch) {
        self.sim.reach(branch);
    }

    pub(super) fn mark(&mut self, change: Change) {
        self.fleet.mark(change);
    }

    /// Tells the observer that it is about to drop all its rows, though no user has asked for that.
    pub(super) fn note_lost_rows(&mut self) {
        self.fleet.note_lost_rows(self.host, LossCause::Deleted);
    }

    pub(super) fn set_timer(&mut self, after: Duration, timer: Timer) {
        self.sim.set_timer(self.host, after, Event::Server(timer));
    }

    pub(super) fn plan(&mut self, after: Duration, chore: Chore) {
        if !self.memory().due.contains(&chore) {
            self.memory().due.push(chore);
            self.set_timer(after, Timer::Chore(chore));
        }
    }

    /// The same, for the next tick of a timer that has run since the process started.
    pub(super) fn plan_tick(&mut self, period: Duration, chore: Chore) {
        self.plan(self.sim.hosts()[self.host].started_at.until_next(period, self.sim.now()), chore);
    }

    /// Finds the tree that its config leads to.
    pub(super) fn locate_keeper(&mut self) {
        let address = self.memory().config.own.keeper.clone();
        self.memory().tree = address.map(|address| self.fleet.keeper.locate(&address));
    }

    /// What its session can write in Keeper.
    pub(super) fn keeper(&mut self) -> Outcome<&mut Tree> {
        self.view().keeper()?;
        let tree = self.memory().tree.expect("it has just been reached");
        Ok(self.fleet.keeper.tree_mut(tree))
    }

    /// Keeper's watches fire on those hosts.
    pub(super) fn notify(&mut self, hosts: &[HostId], on_watch: impl Fn(&mut Instance)) {
        for &host in hosts {
            self.fleet.instance(self.sim, host).iter_mut().for_each(&on_watch);
        }
    }

    /// Sends a Distributed table's file, which has these columns, to one replica.
    pub(super) fn send(&mut self, to: HostId, table: &ObjectName, columns: &[Name], row: Row) -> Outcome {
        let host = self.view().peer(to, NATIVE).ok_or_else(unreachable)?.0.host;
        Instance { sim: self.sim, fleet: self.fleet, host }.insert(table, columns, row)
    }

    /// The process ends. Its session in Keeper lasts for that much longer.
    pub(super) fn vanish(self, session_lasts: Duration) {
        let server = self.fleet[self.host].server.take().expect("an instance has a process");
        self.fleet.keeper.set_session(self.host, server.session, self.sim.now() + session_lasts);
        self.sim.kill(self.host);
    }
}
