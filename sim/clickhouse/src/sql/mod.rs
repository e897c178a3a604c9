//! As much of ClickHouse's SQL as tells what objects there are and what each reads.

mod create;
mod parser;
mod references;
mod tokens;

use std::fmt;
use std::sync::Arc;

use churnsim_engine::Duration;
pub use parser::{SyntaxError, parse};

/// `database.name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectName {
    pub database: Arc<str>,
    pub name: Arc<str>,
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Engine {
    /// Keeps its rows on the volume.
    Local,
    /// The path and the replica's name may hold macros.
    Replicated {
        path: Arc<str>,
        replica: Arc<str>,
    },
    Distributed {
        cluster: Arc<str>,
        table: ObjectName,
    },
    Dictionary {
        lifetime: Option<(Duration, Duration)>,
    },
    View,
    MaterializedView {
        target: Option<ObjectName>,
        refresh: Option<Duration>,
    },
    /// Its data lives somewhere that is not modelled.
    External,
}

/// A table, view or dictionary.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub name: ObjectName,
    pub engine: Engine,
    /// What its query or its source reads.
    pub reads: Vec<ObjectName>,
    /// What must be loaded before it: a dictionary's source, and the dictionaries in a table's columns.
    pub loads_after: Vec<ObjectName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatabaseEngine {
    Atomic,
    Ordinary,
    Replicated,
    /// Its tables live somewhere that is not modelled.
    External,
}

/// What `CREATE` does about an object that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Fail,
    Keep,
    Replace,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    CreateDatabase(Arc<str>, DatabaseEngine, Existing),
    /// `like` is the table of `AS`. Without an engine of its own, the new table takes that one's.
    Create {
        object: Arc<Object>,
        like: Option<ObjectName>,
        has_engine: bool,
        existing: Existing,
    },
    DropDatabase {
        name: Arc<str>,
        if_exists: bool,
    },
    Drop {
        name: ObjectName,
        if_exists: bool,
    },
    Detach(ObjectName),
    Attach(ObjectName),
    Truncate(ObjectName),
    /// `ALTER` and `OPTIMIZE`. Columns are not modelled, so all they need is a table that takes writes.
    Alter(ObjectName),
    Insert(ObjectName, Vec<ObjectName>),
    Select(Vec<ObjectName>),
    ReloadConfig,
    /// `None` is all of them.
    ReloadDictionary(Option<ObjectName>),
    RefreshView(ObjectName),
    FlushDistributed(ObjectName),
    SendDistributed(bool),
    SyncReplica(ObjectName),
    RestoreReplica(ObjectName),
    DropReplica(Arc<str>),
    DropDnsCache,
    Shutdown,
    /// It changes nothing that the model has. [`Statement::unmodelled`] says whether it changes anything else.
    Irrelevant,
}

/// What a statement does that the model lacks, and that could do harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unmodelled {
    Access,
    Definition,
    /// A new column, index or projection. It is harmless if every host gets it.
    Addition,
    Rows,
    Session,
    BackgroundWork,
    ReplicatedDatabase,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub unmodelled: Option<Unmodelled>,
    pub command: Command,
    pub on_cluster: Option<Arc<str>>,
    /// Where it begins in its text.
    pub offset: usize,
}

impl ObjectName {
    /// Whether every server has it.
    pub fn is_built_in(&self) -> bool {
        &*self.database == "system" || self.database.eq_ignore_ascii_case("information_schema")
    }
}

impl Object {
    /// All that it reads or writes.
    pub fn uses(&self) -> impl Iterator<Item = &ObjectName> {
        let target = match &self.engine {
            Engine::Distributed { table, .. } => Some(table),
            Engine::MaterializedView { target, .. } => target.as_ref(),
            _ => None,
        };
        self.reads.iter().chain(target)
    }
}
