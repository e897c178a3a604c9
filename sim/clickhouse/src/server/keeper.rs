//! What Keeper holds: the replicas of each table, their log, and the queue of `ON CLUSTER` statements.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use churnsim_engine::{HostId, Time};

use super::{Code, Exception, Outcome, Row};
use crate::site::{KEEPER, Look};
use crate::sql::Command;

/// A table's path in Keeper and a replica's name, with macros expanded.
#[derive(Clone)]
pub struct Replica {
    pub path: Arc<str>,
    pub name: Arc<str>,
}

#[derive(Default)]
pub struct Shared {
    pub replicas: BTreeMap<Arc<str>, HostId>,
    /// Each row, and when it was written.
    pub log: BTreeMap<Row, Time>,
}

/// An `ON CLUSTER` statement.
pub struct Entry {
    pub command: Command,
    pub cluster: Arc<str>,
    /// How many of its hosts have yet to run it.
    pub unfinished: usize,
    pub error: Option<Exception>,
}

/// An index into the entries.
#[derive(Clone, Copy)]
pub struct Task(pub(super) usize);

pub struct Keeper {
    pub host: HostId,
    pub tables: BTreeMap<Arc<str>, Shared>,
    /// How many replicas each host has registered.
    pub registrations: BTreeMap<HostId, usize>,
    /// When the sessions of killed servers expire.
    pub lingering: BTreeMap<HostId, Time>,
    pub(super) entries: Vec<Entry>,
    pub(super) pending: BTreeMap<HostId, VecDeque<Task>>,
}

impl Keeper {
    pub fn new(host: HostId) -> Self {
        let (tables, registrations, lingering, pending) = Default::default();
        Self { host, tables, registrations, lingering, entries: Vec::new(), pending }
    }

    pub fn is_registered(&self, replica: &Replica) -> bool {
        self.tables.get(&replica.path).is_some_and(|shared| shared.replicas.contains_key(&replica.name))
    }

    pub fn register(&mut self, replica: &Replica, host: HostId) {
        if !self.is_registered(replica) {
            self.tables.entry(Arc::clone(&replica.path)).or_default().replicas.insert(Arc::clone(&replica.name), host);
            *self.registrations.entry(host).or_default() += 1;
        }
    }

    /// The last replica takes the table with it.
    pub fn unregister(&mut self, replica: &Replica) {
        let Some(shared) = self.tables.get_mut(&replica.path) else { return };
        if let Some(host) = shared.replicas.remove(&replica.name) {
            *self.registrations.entry(host).or_default() -= 1;
        }
        if shared.replicas.is_empty() {
            self.tables.remove(&replica.path);
        }
    }

    pub fn wipe(&mut self) {
        self.tables.clear();
        self.registrations.clear();
        self.pending.clear();
    }

    /// `None` until every host has run it.
    pub fn result(&self, task: Task) -> Option<Outcome> {
        let entry = &self.entries[task.0];
        (entry.unfinished == 0).then(|| entry.error.clone().map_or(Ok(()), Err))
    }
}

impl Look<'_> {
    pub fn keeper(self, host: HostId) -> Outcome {
        let keeper = self.model.keeper.host;
        if self.slot(host).server.as_ref().is_none_or(|server| server.config.own.config.keeper.is_none()) {
            Err(Code::NoZookeeper.with("There is no Zookeeper configuration in server config"))
        } else if self.sim.running(keeper).is_none() || !self.has_route(host, keeper, KEEPER) {
            Err(Code::KeeperException.with("All connection tries failed while connecting to ZooKeeper"))
        } else {
            Ok(())
        }
    }

    pub fn has_keeper(self, host: HostId) -> bool {
        self.keeper(host).is_ok()
    }
}
