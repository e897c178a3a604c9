//! Reads. They change nothing, so that invariants can ask them.

use std::collections::BTreeMap;

use churnsim_engine::{Digest, HostId, Port, Time};

use super::volume::Table;
use super::{Code, Outcome, Server};
use crate::kube::{Common, Shard};
use crate::site::{Look, NATIVE};
use crate::sql::{Engine, ObjectName};

/// Objects that read each other in a circle end here.
pub(super) const MAX_DEPTH: u32 = 12;

/// What hosts share in [`Look::read_all`] at one instant. For a version of a cluster and a set of objects: from when DNS
/// gives a twin in every shard.
#[derive(Default)]
pub struct Twins(BTreeMap<(usize, Digest), Time>);

impl<'a> Look<'a> {
    /// The server, for a client that can reach it.
    pub fn connect(self, host: HostId) -> Outcome<&'a Server> {
        self.serving(host).ok_or_else(|| Code::NetworkError.with(format!("Connection refused ({})", self.handle(host))))
    }

    /// One server's connection to another, by the address in its DNS cache.
    pub fn peer(self, from: HostId, to: HostId, port: Port) -> Option<&'a Server> {
        let knows_address = from == to || self.slot(from).server.as_ref()?.dns_as_of >= self.slot(to).resolves_from;
        self.serving(to).filter(|_| knows_address && self.has_route(from, to, port))
    }

    pub(super) fn table(self, host: HostId, name: &ObjectName) -> Outcome<&'a Table> {
        let slot = self.slot(host);
        let refused = || Code::NetworkError.with("Connection refused");
        let (server, volume) = slot.server.as_ref().zip(slot.volume.as_ref()).ok_or_else(refused)?;
        match (server.failures.get(name), volume.get(name)) {
            (Some(failure), _) => Err(failure.of_waiter(name)),
            (None, Some(table)) if server.is_loaded => Ok(table),
            (None, Some(_)) => Err(Code::TimeoutExceeded.with(format!("Timeout exceeded while {name} is loading"))),
            _ if volume.databases.contains_key(&name.database) => {
                Err(Code::UnknownTable.with(format!("Table {name} does not exist")))
            }
            _ => Err(Code::UnknownDatabase.with(format!("Database {} does not exist", name.database))),
        }
    }

    /// `SELECT` from an object, or `dictGet`.
    pub fn read(self, host: HostId, name: &ObjectName) -> Outcome {
        self.read_at(host, name, 0)
    }

    fn read_at(self, host: HostId, name: &ObjectName, depth: u32) -> Outcome {
        if name.is_built_in() {
            return if ["tables", "replicas", "columns", "parts"].contains(&&*name.name) {
                self.connect(host)?.lists_tables()
            } else {
                Ok(())
            };
        }
        if depth > MAX_DEPTH {
            return Err(Code::TooDeepRecursion.with(format!("{name} reads itself")));
        }
        let object = &self.table(host, name)?.object;
        let server = self.slot(host).server.as_ref().expect("it has a table");
        let sources = || object.reads.iter().try_for_each(|source| self.read_at(host, source, depth + 1));
        match &object.engine {
            Engine::Distributed { cluster, table } => server
                .cluster(cluster)?
                .shards
                .iter()
                .try_for_each(|shard| self.read_shard(host, shard, table, depth + 1)),
            Engine::Dictionary { .. } => server.dictionaries.get(name).map_or_else(sources, super::Dictionary::answer),
            Engine::View => sources(),
            Engine::MaterializedView { target: Some(target), .. } => self.read_at(host, target, depth + 1),
            _ => Ok(()),
        }
    }

    /// The first replica that answers and has the table serves the shard.
    fn read_shard(self, host: HostId, shard: &Shard, table: &ObjectName, depth: u32) -> Outcome {
        let has_table = |replica: &&HostId| {
            self.peer(host, **replica, NATIVE).is_some()
                && (table.is_built_in() || self.table(**replica, table).is_ok())
        };
        match shard.replicas.iter().find(has_table) {
            Some(&replica) => self.read_at(replica, table, depth),
            None => {
                let why = |&replica: &HostId| match self.peer(host, replica, NATIVE) {
                    Some(_) => format!("There is no table {table} on {}", self.handle(replica)),
                    None => format!("{} cannot be reached", self.handle(replica)),
                };
                let reasons: Vec<_> = shard.replicas.iter().map(why).collect();
                Err(Code::AllConnectionTriesFailed.with(format!("All connection tries failed: {}", reasons.join("; "))))
            }
        }
    }

    /// Reads every object that the host has. That is sure to work if each shard has a twin: a sound server with the
    /// same objects, which the host can reach.
    pub fn read_all(self, host: HostId, twins: &mut Twins) -> Outcome {
        let server = self.connect(host)?;
        let Some(volume) = &self.slot(host).volume else { return Ok(()) };
        let summary = volume.summary();
        let is_whole = |server: &Server| {
            server.is_loaded
                && server.failures.is_empty()
                && server.dictionaries.values().all(|dictionary| dictionary.is_loaded)
        };
        let is_twin = |peer: &&HostId| {
            self.serving(**peer).is_some_and(is_whole)
                && self.slot(**peer).volume.as_ref().is_some_and(|other| other.summary().names == summary.names)
        };
        let mut has_twins = |name| {
            let Ok(cluster) = server.cluster(name) else { return false };
            let known_from = |shard: &Shard| {
                shard
                    .replicas
                    .iter()
                    .filter(is_twin)
                    .map(|&twin| self.slot(twin).resolves_from)
                    .min()
                    .unwrap_or(Time::NEVER)
            };
            let key = (std::ptr::from_ref(cluster).addr(), summary.names);
            let all_known =
                *twins.0.entry(key).or_insert_with(|| cluster.shards.iter().map(known_from).max().unwrap_or_default());
            let reaches = |shard: &Shard| {
                shard.replicas.iter().filter(is_twin).any(|&twin| self.peer(host, twin, NATIVE).is_some())
            };
            server.dns_as_of >= all_known && !self.sim.network().has_faults() || cluster.shards.iter().all(reaches)
        };
        if is_whole(server) && summary.is_closed && summary.clusters.iter().all(|name| has_twins(name)) {
            return Ok(());
        }
        volume.tables().try_for_each(|table| self.read(host, &table.object.name))
    }

    /// `system.clusters` in a few words.
    pub fn list_clusters(self, host: HostId) -> String {
        self.list(self.slot(host).server.as_ref().map(|server| &*server.config.common))
    }

    pub fn list(self, common: Option<&Common>) -> String {
        let clusters = common.iter().flat_map(|common| &common.clusters);
        let declared =
            clusters.filter(|cluster| !["all-replicated", "all-sharded", "all-clusters"].contains(&&*cluster.name));
        let listed: Vec<String> = declared
            .map(|cluster| match cluster.hosts().map(|host| self.handle(host)).collect::<Vec<_>>() {
                hosts if hosts.len() <= 6 => format!("{} = [{}]", cluster.name, hosts.join(" ")),
                hosts => format!("{} = {} hosts", cluster.name, hosts.len()),
            })
            .collect();
        if listed.is_empty() { "no cluster".to_owned() } else { listed.join(", ") }
    }
}
