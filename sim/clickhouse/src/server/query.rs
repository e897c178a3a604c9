//! Reads. They change nothing, so that invariants and probes can ask them.

use churnsim_engine::{Duration, HostId};

use super::instance::{Peer, Twins, View};
use super::volume::Table;
use crate::config::{Check, Shard};
use crate::exception::{Code, Outcome};
use crate::keeper::Row;
use crate::program::NATIVE;
use crate::sql::{Command, Engine, Name, ObjectName, Source};

/// Objects that read each other in a circle end here.
pub(super) const MAX_DEPTH: u32 = 12;
/// From this delay on, `/replicas_status` answers 503.
const DELAY_TO_CLOSE: Duration = Duration::secs(300);

impl<'a> View<'a> {
    pub fn table(self, name: &ObjectName) -> Outcome<&'a Table> {
        match (self.memory.failures.get(name), self.volume.get(name)) {
            (Some(failure), _) => Err(failure.of_waiter(name)),
            (None, Some(table)) if self.memory.is_loaded => Ok(table),
            (None, Some(_)) => Err(Code::TimeoutExceeded.with(format!("Timeout exceeded while {name} is loading"))),
            _ => {
                self.database(&name.database).and(Err(Code::UnknownTable.with(format!("Table {name} does not exist"))))
            }
        }
    }

    pub(super) fn database(self, name: &str) -> Outcome {
        let found = self.volume.databases.get(name).map(drop);
        found.ok_or_else(|| Code::UnknownDatabase.with(format!("Database {name} does not exist")))
    }

    /// The objects that must be loaded after that one.
    pub(super) fn dependents(self, name: &ObjectName) -> Vec<ObjectName> {
        let objects = self.volume.tables().map(|table| &table.object);
        objects.filter(|object| object.loads_after.contains(name)).map(|object| object.name.clone()).collect()
    }

    /// `SELECT *` from an object, or `dictGet`.
    pub fn read(self, name: &ObjectName) -> Outcome {
        self.read_at(name, None, 0)
    }

    pub(super) fn read_source(self, source: &Source, depth: u32) -> Outcome {
        self.read_at(&source.name, source.columns.as_deref(), depth)
    }

    pub(super) fn read_at(self, name: &ObjectName, columns: Option<&[Name]>, depth: u32) -> Outcome {
        if name.is_built_in() {
            let lists = ["tables", "replicas", "columns", "parts"].contains(&&*name.name);
            return if lists { self.memory.lists_tables() } else { Ok(()) };
        }
        if depth > MAX_DEPTH {
            return Err(Code::TooDeepRecursion.with(format!("{name} reads itself")));
        }
        let object = &self.table(name)?.object;
        if let Some(column) = object.columns.first_missing(columns.unwrap_or_default()) {
            return Err(
                Code::UnknownIdentifier.with(format!("{name} has no column {column} on {}", self.name_of(self.host)))
            );
        }
        let sources = || object.reads.iter().try_for_each(|source| self.read_source(source, depth + 1));
        match &object.engine {
            Engine::Distributed { cluster, table, .. } => {
                let columns = columns.or(Some(&object.columns.names));
                let mut shards = self.memory.cluster(cluster)?.shards.iter();
                shards.try_for_each(|shard| self.replica_for(shard, table)?.read(table, columns, depth + 1))
            }
            Engine::Dictionary { .. } => match self.memory.dictionaries.get(name) {
                Some(dictionary) => dictionary.error.clone().filter(|_| !dictionary.is_loaded).map_or(Ok(()), Err),
                None => sources(),
            },
            Engine::View => sources(),
            Engine::MaterializedView { target: Some(target), .. } => self.read_at(target, Some(&[]), depth + 1),
            _ => Ok(()),
        }
    }

    /// The first replica that answers and has the table serves the shard.
    fn replica_for(self, shard: &Shard, table: &ObjectName) -> Outcome<Peer<'a>> {
        let mut peers = shard.replicas.iter().filter_map(|&replica| self.peer(replica, NATIVE));
        peers.find(|peer| peer.has_table(table)).ok_or_else(|| {
            let why = |&replica: &HostId| match self.peer(replica, NATIVE) {
                Some(_) => format!("There is no table {table} on {}", self.name_of(replica)),
                None => format!("{} cannot be reached", self.name_of(replica)),
            };
            let reasons: Vec<_> = shard.replicas.iter().map(why).collect();
            Code::AllConnectionTriesFailed.with(format!("All connection tries failed: {}", reasons.join("; ")))
        })
    }

    /// The rows that a query of the whole table gives.
    pub(super) fn rows_at(self, name: &ObjectName, depth: u32) -> Outcome<Vec<Row>> {
        self.read_at(name, Some(&[]), depth)?;
        let Ok(own) = self.table(name) else { return Ok(Vec::new()) };
        let Engine::Distributed { cluster, table, .. } = &own.object.engine else {
            return Ok(Vec::from_iter(own.rows.clone()));
        };
        let shards = self.memory.cluster(cluster)?.shards.iter();
        let rows = shards.map(|shard| self.replica_for(shard, table)?.rows(table, depth + 1));
        Ok(rows.collect::<Outcome<Vec<_>>>()?.concat())
    }

    /// Reads every object that it has.
    pub fn read_all(self, twins: &mut Twins) -> Outcome {
        let schema = self.volume.schema();
        let mut has_twins = |name: &Name| self.memory.cluster(name).is_ok_and(|cluster| self.has_twins(cluster, twins));
        if self.memory.is_whole() && schema.is_closed && schema.clusters.iter().all(&mut has_twins) {
            return Ok(());
        }
        self.volume.tables().try_for_each(|table| self.read(&table.object.name))
    }

    /// What a `SELECT` or an `INSERT` would come to now.
    pub fn attempt(self, command: &Command) -> Outcome {
        let read = |sources: &[Source]| sources.iter().try_for_each(|source| self.read_source(source, 0));
        match command {
            Command::Select(sources) => read(sources),
            Command::Insert(insert) => read(&insert.reads).and_then(|()| self.takes(&insert.table, &insert.columns)),
            _ => Ok(()),
        }
    }

    pub fn passes(self, check: &Check) -> bool {
        match check {
            Check::Ping => true,
            Check::ReplicasStatus => self.replication_delay().is_ok_and(|delay| delay < DELAY_TO_CLOSE),
            Check::Queries(queries) => queries.iter().all(|query| self.attempt(query).is_ok()),
        }
    }
}
