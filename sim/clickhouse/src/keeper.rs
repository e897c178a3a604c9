//! Keeper: the replicas of each table and database, their logs, and the queue of `ON CLUSTER` statements.
//!
//! It stands for a whole ensemble. Servers that name other nodes or another root see a tree of their own.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use churnsim_engine::{HostId, Time};

use crate::config::KeeperConfig;
use crate::exception::{Exception, Outcome};
use crate::sql::{Columns, Command, Name, Object};

/// The rows of one acknowledged `INSERT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub number: u32,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// It stands for all that the table held at time 0.
    Existing,
    Direct,
    Distributed,
}

/// A path in Keeper and a replica's name, with macros expanded.
#[derive(Clone, PartialEq)]
pub struct Replica {
    pub path: Arc<str>,
    pub name: Name,
}

#[derive(Clone, Copy)]
pub struct Registration {
    pub host: HostId,
    /// The session that has last made its `is_active` node.
    pub held_by: Option<Session>,
}

/// The number of the server's process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Session(pub u32);

/// What the replicas of one table or database share.
#[derive(Default)]
pub struct Shared {
    pub replicas: BTreeMap<Name, Registration>,
    /// A table's rows, and when each was written.
    pub log: BTreeMap<Row, Time>,
    pub columns: Columns,
    /// A database's objects.
    pub objects: Vec<Arc<Object>>,
}

/// A statement for several hosts.
pub struct Entry {
    pub command: Command,
    /// `None` in the log of a `Replicated` database.
    pub cluster: Option<Name>,
    /// The replicated tables of which one replica has run it.
    pub done_for: BTreeSet<Arc<str>>,
    /// How many of its hosts have yet to run it.
    pub unfinished: usize,
    pub error: Option<Exception>,
}

/// An entry, by its tree and its place there.
#[derive(Clone, Copy)]
pub struct Task(TreeId, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TreeId(usize);

pub struct Tree {
    id: TreeId,
    address: Arc<KeeperConfig>,
    pub paths: BTreeMap<Arc<str>, Shared>,
    /// How many replicas each host has registered.
    pub registrations: BTreeMap<HostId, usize>,
    /// How often any have been removed.
    pub removals: u64,
    entries: Vec<Entry>,
    pending: BTreeMap<HostId, VecDeque<Task>>,
}

/// Whether nodes of other names are another Keeper.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    ByAddress,
    Ignored,
}

pub struct Keeper {
    pub host: HostId,
    identity: Identity,
    pub trees: Vec<Tree>,
    /// Each server's last session, and when it expires.
    sessions: BTreeMap<HostId, (Session, Time)>,
}

impl Keeper {
    pub fn new(host: HostId, identity: Identity) -> Self {
        Self { host, identity, trees: Vec::new(), sessions: BTreeMap::new() }
    }

    /// The tree that a config leads to. That of an address which nobody has used is empty.
    pub fn locate(&mut self, address: &Arc<KeeperConfig>) -> TreeId {
        let is_same = |tree: &&Tree| {
            self.identity == Identity::Ignored || tree.address.root == address.root && tree.address.shares_node(address)
        };
        self.trees.iter().find(is_same).map(|tree| tree.id).unwrap_or_else(|| {
            let id = TreeId(self.trees.len());
            self.trees.push(Tree {
                id,
                address: Arc::clone(address),
                paths: BTreeMap::new(),
                registrations: BTreeMap::new(),
                removals: 0,
                entries: Vec::new(),
                pending: BTreeMap::new(),
            });
            id
        })
    }

    pub fn tree(&self, id: TreeId) -> &Tree {
        &self.trees[id.0]
    }

    pub fn tree_mut(&mut self, id: TreeId) -> &mut Tree {
        &mut self.trees[id.0]
    }

    pub fn set_session(&mut self, host: HostId, session: Session, expiry: Time) {
        self.sessions.insert(host, (session, expiry));
    }

    /// When the session that holds the replica's `is_active` node expires.
    pub fn active_until(&self, registration: Registration) -> Option<Time> {
        let (session, expiry) = self.sessions.get(&registration.host)?;
        (registration.held_by == Some(*session)).then_some(*expiry)
    }

    pub fn wipe(&mut self) {
        for tree in &mut self.trees {
            tree.paths.clear();
            tree.registrations.clear();
            tree.pending.clear();
            tree.removals += 1;
        }
    }

    /// `None` until every host has run it.
    pub fn result(&self, task: Task) -> Option<Outcome> {
        let entry = self.tree(task.0).entry(task);
        (entry.unfinished == 0).then(|| entry.error.clone().map_or(Ok(()), Err))
    }
}

impl Tree {
    pub fn registration(&self, replica: &Replica) -> Option<Registration> {
        self.paths.get(&replica.path)?.replicas.get(&replica.name).copied()
    }

    /// What a registered replica shares with the others.
    pub fn shared(&self, replica: &Replica) -> Option<&Shared> {
        self.paths.get(&replica.path).filter(|shared| shared.replicas.contains_key(&replica.name))
    }

    /// Adds the replica, or takes it over.
    pub fn register(&mut self, replica: &Replica, registration: Registration) -> &mut Shared {
        let shared = self.paths.entry(Arc::clone(&replica.path)).or_default();
        if let Some(earlier) = shared.replicas.insert(Arc::clone(&replica.name), registration) {
            *self.registrations.entry(earlier.host).or_default() -= 1;
        }
        *self.registrations.entry(registration.host).or_default() += 1;
        shared
    }

    /// Makes or removes the `is_active` node of a replica, if that is registered.
    pub fn hold(&mut self, replica: &Replica, session: Option<Session>) {
        let registration = self.paths.get_mut(&replica.path).and_then(|shared| shared.replicas.get_mut(&replica.name));
        registration.into_iter().for_each(|registration| registration.held_by = session);
    }

    /// The last replica takes the path with it.
    pub fn unregister(&mut self, replica: &Replica) {
        let Some(shared) = self.paths.get_mut(&replica.path) else { return };
        if let Some(registration) = shared.replicas.remove(&replica.name) {
            *self.registrations.entry(registration.host).or_default() -= 1;
            self.removals += 1;
        }
        if shared.replicas.is_empty() {
            self.paths.remove(&replica.path);
        }
    }

    /// The hosts of a path's replicas.
    pub fn hosts_of(&self, path: &str) -> Vec<HostId> {
        self.paths.get(path).iter().flat_map(|shared| shared.replicas.values()).map(|it| it.host).collect()
    }

    pub fn enqueue(&mut self, entry: Entry, hosts: &[HostId]) -> Task {
        let task = Task(self.id, self.entries.len());
        self.entries.push(entry);
        hosts.iter().for_each(|&host| self.pending.entry(host).or_default().push_back(task));
        task
    }

    pub fn next_task(&self, host: HostId) -> Option<Task> {
        self.pending.get(&host)?.front().copied()
    }

    pub fn entry(&self, task: Task) -> &Entry {
        &self.entries[task.1]
    }

    /// Records what came of the host's next task. `path` is that of a replicated table which it has changed.
    pub fn finish_task(&mut self, host: HostId, outcome: Outcome, path: Option<Arc<str>>) {
        let Some(task) = self.pending.entry(host).or_default().pop_front() else { return };
        let entry = &mut self.entries[task.1];
        entry.unfinished -= 1;
        entry.done_for.extend(path.filter(|_| outcome.is_ok()));
        entry.error = entry.error.take().or(outcome.err());
    }

    /// A new replica of a database begins with a snapshot, and not with the entries that an earlier one has missed.
    pub fn skip_database_tasks(&mut self, host: HostId, database: &str) {
        let is_missed = |task: &Task| {
            let entry = &self.entries[task.1];
            entry.cluster.is_none() && entry.command.defined().is_some_and(|name| *name.database == *database)
        };
        self.pending.entry(host).or_default().retain(|task| !is_missed(task));
    }
}
