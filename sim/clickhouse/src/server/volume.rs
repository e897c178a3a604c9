//! What is on a server's disk.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use churnsim_engine::{Digest, Fact, HostId, Key, fact};

use super::keeper::Replica;
use crate::branch::Branch;
use crate::facts;
use crate::site::Site;
use crate::sql::{DatabaseEngine, Engine, Object, ObjectName};

/// The rows of one acknowledged `INSERT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row(pub u32);

#[derive(Clone)]
pub struct Table {
    pub object: Arc<Object>,
    pub replica: Option<Replica>,
    pub rows: BTreeSet<Row>,
    /// A Distributed table's files, each for a shard by its position.
    pub queue: Vec<(usize, Row)>,
}

#[derive(Clone)]
pub struct Volume {
    pub databases: BTreeMap<Arc<str>, DatabaseEngine>,
    tables: BTreeMap<ObjectName, Table>,
    pub detached: BTreeMap<ObjectName, Table>,
    is_left_over: bool,
    summary: OnceCell<Summary>,
}

/// What lets a check of many hosts pass over their tables.
#[derive(Clone)]
pub struct Summary {
    /// A hash of the objects' names.
    pub names: Digest,
    /// Those that Distributed tables name.
    pub clusters: BTreeSet<Arc<str>>,
    /// Whether all that its objects read is among them.
    pub is_closed: bool,
    /// How many of its tables are replicated.
    pub replicated: usize,
}

impl Default for Volume {
    fn default() -> Self {
        let databases = BTreeMap::from([("default".into(), DatabaseEngine::Atomic)]);
        Self {
            databases,
            tables: BTreeMap::new(),
            detached: BTreeMap::new(),
            is_left_over: false,
            summary: OnceCell::new(),
        }
    }
}

impl Table {
    pub fn new(object: Arc<Object>, replica: Option<Replica>) -> Self {
        Self { object, replica, rows: BTreeSet::new(), queue: Vec::new() }
    }

    fn all_rows(&self) -> impl Iterator<Item = Row> {
        self.rows.iter().copied().chain(self.queue.iter().map(|(_, row)| *row))
    }
}

impl Volume {
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &Table> {
        self.tables.values()
    }

    pub fn tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        self.tables.values_mut()
    }

    pub fn get(&self, name: &ObjectName) -> Option<&Table> {
        self.tables.get(name)
    }

    pub fn get_mut(&mut self, name: &ObjectName) -> Option<&mut Table> {
        self.tables.get_mut(name)
    }

    pub fn add(&mut self, table: Table) {
        self.summary.take();
        self.tables.insert(table.object.name.clone(), table);
    }

    pub fn remove(&mut self, name: &ObjectName) -> Option<Table> {
        self.summary.take();
        self.tables.remove(name)
    }

    pub fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| {
            let objects = || self.tables().map(|table| &*table.object);
            let hash = |digest: Digest, text: &str| digest.with(Digest::of(text).value());
            let cluster = |object: &Object| match &object.engine {
                Engine::Distributed { cluster, .. } => Some(Arc::clone(cluster)),
                _ => None,
            };
            Summary {
                names: self
                    .tables
                    .keys()
                    .fold(Digest::default(), |digest, name| hash(hash(digest, &name.database), &name.name)),
                replicated: self.tables().filter(|table| table.replica.is_some()).count(),
                clusters: objects().filter_map(cluster).collect(),
                is_closed: objects()
                    .flat_map(Object::uses)
                    .all(|name| name.is_built_in() || self.tables.contains_key(name)),
            }
        })
    }

    fn rows(&self) -> impl Iterator<Item = (&ObjectName, Row)> {
        self.tables.iter().chain(&self.detached).flat_map(|(name, table)| table.all_rows().map(move |row| (name, row)))
    }
}

impl Site<'_> {
    pub fn volume(&mut self, host: HostId) -> &mut Volume {
        self.slot(host).volume.get_or_insert_default()
    }

    pub fn wipe_volume(&mut self, host: HostId) {
        self.note_lost_rows(host);
        if self.slot(host).volume.take().is_none() {
            return;
        }
        fact!(self.sim.log_of(host), {
            let causes = [Key::steps_on(host), Key::kept(host, facts::SET)];
            Fact::notable("loses its volume").writes([Key::kept(host, facts::SCHEMA)]).reads(causes)
        });
        self.sim.reach(Branch::WipesVolume);
    }

    /// The host is about to lose all its rows, though no user's SQL removes them.
    pub fn note_lost_rows(&mut self, host: HostId) {
        let slots = &self.model.kube.slots;
        let Some(volume) = &slots[host.index()].volume else { return };
        let mut rows: BTreeMap<Row, &ObjectName> = volume.rows().map(|(name, row)| (row, name)).collect();
        let others = slots.iter().enumerate().filter(|(index, _)| *index != host.index());
        for other in others.filter_map(|(_, slot)| slot.volume.as_ref()) {
            if !rows.is_empty() {
                other.rows().for_each(|(_, row)| _ = rows.remove(&row));
            }
        }
        self.model.lost_rows.extend(rows.values().next().map(|table| (host, table.to_string())));
    }

    /// Gives a host the tables of another's volume. They become its own replicas at its first start.
    pub fn leave_volume(&mut self, host: HostId, mut volume: Volume, has_queued_insert: bool) {
        for table in volume.tables_mut() {
            let is_queued = has_queued_insert && matches!(table.object.engine, Engine::Distributed { .. });
            *table = Table {
                queue: is_queued.then(|| (0, self.new_row())).into_iter().collect(),
                ..Table::new(Arc::clone(&table.object), None)
            };
        }
        volume.is_left_over = true;
        self.slot(host).volume = Some(volume);
    }

    /// Registers the replicas of a left-over volume, whose names are not known before the host has its macros.
    pub(super) fn claim_leftovers(&mut self, host: HostId) {
        let slot = &mut self.model.kube.slots[host.index()];
        let (Some(server), Some(volume)) = (&slot.server, &mut slot.volume) else { return };
        if std::mem::take(&mut volume.is_left_over) {
            for table in volume.tables_mut() {
                table.replica = Replica::of(&table.object, &server.config.own);
                table.replica.iter().for_each(|replica| self.model.keeper.register(replica, host));
            }
        }
    }

    pub fn new_row(&mut self) -> Row {
        self.model.last_row.0 += 1;
        self.model.last_row
    }
}
