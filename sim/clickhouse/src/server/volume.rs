//! What is on a server's disk.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::{Digest, Duration, Time};

use crate::keeper::{Origin, Replica, Row};
use crate::sql::{DatabaseEngine, Engine, Name, Object, ObjectName};

#[derive(Clone)]
pub struct Table {
    pub object: Arc<Object>,
    pub replica: Option<Replica>,
    pub rows: BTreeSet<Row>,
    /// A Distributed table's files, each for a shard by its position.
    pub queue: Vec<(usize, Row)>,
    /// How long it has been copying the rows that existed at time 0.
    pub(super) copied_for: Duration,
}

#[derive(Clone)]
pub struct Database {
    pub engine: DatabaseEngine,
    pub replica: Option<Replica>,
}

#[derive(Clone)]
pub struct Volume {
    pub databases: BTreeMap<Name, Database>,
    tables: BTreeMap<ObjectName, Table>,
    pub(super) detached: BTreeMap<ObjectName, Table>,
    /// The replicas of dropped tables, and until when each stays.
    pub(super) dropped: Vec<(Replica, Time)>,
    /// Whether a step has made it from another host's. Its replicas are registered at the first start.
    pub(super) is_left_over: bool,
    schema: OnceCell<Schema>,
    contents: OnceCell<Contents>,
}

/// What lets a check of many hosts pass over their definitions.
#[derive(Clone)]
pub struct Schema {
    /// A hash of the objects' names, columns and definitions.
    pub digest: Digest,
    /// Those that Distributed tables name.
    pub clusters: BTreeSet<Name>,
    /// Whether all that its objects read is among them.
    pub is_closed: bool,
    pub has_replicas: bool,
}

/// The same, for their rows.
#[derive(Clone, Copy)]
pub struct Contents {
    /// A hash of the rows that every replica should have.
    pub digest: Digest,
    pub has_queue: bool,
}

impl Database {
    pub(super) const ATOMIC: Self = Self { engine: DatabaseEngine::Atomic, replica: None };
}

impl Default for Volume {
    fn default() -> Self {
        Self {
            databases: BTreeMap::from([("default".into(), Database::ATOMIC)]),
            tables: BTreeMap::new(),
            detached: BTreeMap::new(),
            dropped: Vec::new(),
            is_left_over: false,
            schema: OnceCell::new(),
            contents: OnceCell::new(),
        }
    }
}

impl Table {
    pub(super) fn new(object: Arc<Object>, replica: Option<Replica>) -> Self {
        Self { object, replica, rows: BTreeSet::new(), queue: Vec::new(), copied_for: Duration::ZERO }
    }

    /// The rows that its shard's other replicas should have too. A table that is not replicated has those that came
    /// through a Distributed table.
    pub fn shared_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| self.replica.is_some() || row.origin == Origin::Distributed)
    }
}

fn hash(digest: Digest, name: &ObjectName) -> Digest {
    digest.with(Digest::of(&name.database).value()).with(Digest::of(&name.name).value())
}

/// A hash of its kind of engine, and of what it reads and writes.
pub fn definition(object: &Object) -> Digest {
    let kind = match &object.engine {
        Engine::Local => "local",
        Engine::Replicated { .. } => "replicated",
        Engine::Distributed { cluster, .. } => cluster,
        Engine::Dictionary { .. } => "dictionary",
        Engine::View => "view",
        Engine::MaterializedView { .. } => "materialized view",
        Engine::External => "external",
    };
    object.uses().fold(Digest::of(kind), hash)
}

impl Volume {
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &Table> {
        self.tables.values()
    }

    pub fn get(&self, name: &ObjectName) -> Option<&Table> {
        self.tables.get(name)
    }

    /// For a change of their rows.
    pub(super) fn tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        self.contents.take();
        self.tables.values_mut()
    }

    /// For a change of its rows.
    pub(super) fn get_mut(&mut self, name: &ObjectName) -> Option<&mut Table> {
        self.contents.take();
        self.tables.get_mut(name)
    }

    pub(super) fn add(&mut self, table: Table) {
        self.forget_summaries();
        self.tables.insert(table.object.name.clone(), table);
    }

    pub(super) fn remove(&mut self, name: &ObjectName) -> Option<Table> {
        self.forget_summaries();
        self.tables.remove(name)
    }

    fn forget_summaries(&mut self) {
        self.schema.take();
        self.contents.take();
    }

    /// The names of a database's objects.
    pub(super) fn names_in(&self, database: &str) -> Vec<ObjectName> {
        self.tables.keys().filter(|name| *name.database == *database).cloned().collect()
    }

    pub fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| {
            let objects = || self.tables().map(|table| &*table.object);
            let cluster = |object: &Object| match &object.engine {
                Engine::Distributed { cluster, .. } => Some(Arc::clone(cluster)),
                _ => None,
            };
            Schema {
                digest: objects().fold(Digest::default(), |all, it| {
                    hash(all, &it.name).with(it.columns.digest()).with(definition(it).value())
                }),
                has_replicas: objects().any(|object| matches!(object.engine, Engine::Replicated { .. })),
                clusters: objects().filter_map(cluster).collect(),
                is_closed: objects().all(|object| self.has_all_used_by(object)),
            }
        })
    }

    fn has_all_used_by(&self, object: &Object) -> bool {
        let has = |name: &ObjectName, columns: &[Name]| {
            name.is_built_in() || self.get(name).is_some_and(|it| it.object.columns.first_missing(columns).is_none())
        };
        let has_target = match &object.engine {
            Engine::Distributed { table, .. } => has(table, &object.columns.names),
            Engine::MaterializedView { target: Some(target), .. } => has(target, &[]),
            _ => true,
        };
        has_target && object.reads.iter().all(|source| has(&source.name, source.columns.as_deref().unwrap_or_default()))
    }

    pub fn contents(&self) -> Contents {
        *self.contents.get_or_init(|| {
            let add = |digest, table: &Table| {
                table.shared_rows().fold(digest, |digest, row| hash(digest, &table.object.name).with(row.number.into()))
            };
            Contents {
                digest: self.tables().fold(Digest::default(), add),
                has_queue: self.tables().any(|table| !table.queue.is_empty()),
            }
        })
    }

    /// Each row on it, stored or queued, with its table.
    pub(super) fn rows(&self) -> impl Iterator<Item = (Row, &ObjectName)> {
        self.tables.iter().chain(&self.detached).flat_map(|(name, table)| {
            table.rows.iter().chain(table.queue.iter().map(|(_, row)| row)).map(move |row| (*row, name))
        })
    }
}
