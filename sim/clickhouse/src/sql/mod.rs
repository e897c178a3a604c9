//! As much of ClickHouse's SQL as tells what objects and columns there are, and what each statement reads.

mod clauses;
mod columns;
mod create;
mod engines;
pub mod migrations;
mod parser;
mod references;
mod system;
mod tokens;

use std::fmt;
use std::sync::Arc;

use churnsim_engine::Duration;

pub use self::columns::{Action, Alteration, Columns};
pub use self::parser::{SyntaxError, parse};

/// The name of a database, an object, a column, a cluster or a replica.
pub type Name = Arc<str>;

/// The path in Keeper of a replicated table that gives none.
pub const DEFAULT_PATH: &str = "/clickhouse/tables/{uuid}/{shard}";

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
        has_key: bool,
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

/// An object that a query reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub name: ObjectName,
    /// The columns that it surely reads. `None` is all of them.
    pub columns: Option<Vec<Name>>,
}

/// A table, view or dictionary.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub name: ObjectName,
    pub engine: Engine,
    /// It has one only if all its replicas have been given the same.
    pub uuid: Option<Name>,
    pub columns: Columns,
    /// The names in its sorting and partition keys.
    pub keys: Vec<Name>,
    /// What its query or its source reads.
    pub reads: Vec<Source>,
    /// What must be loaded before it: a dictionary's source, and the dictionaries in a table's columns.
    pub loads_after: Vec<ObjectName>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DatabaseEngine {
    Atomic,
    Ordinary,
    /// The path in Keeper, and `SHARD|REPLICA`. Both may hold macros.
    Replicated {
        path: Arc<str>,
        replica: Name,
    },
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

/// One pair of a `RENAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct Move<T> {
    pub from: T,
    pub to: T,
    pub if_exists: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub table: ObjectName,
    /// Those that it names.
    pub columns: Vec<Name>,
    pub reads: Vec<Source>,
    /// The table of which it copies every row, and the address that `remote` gives for it.
    pub copies: Option<(ObjectName, Option<Name>)>,
}

/// From where a replica is dropped.
#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    /// From all that the server has.
    Server,
    Database(Name),
    Table(ObjectName),
    Path(Arc<str>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    CreateDatabase {
        name: Name,
        engine: DatabaseEngine,
        uuid: Option<Name>,
        existing: Existing,
    },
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
        names: Vec<ObjectName>,
        if_exists: bool,
        is_sync: bool,
    },
    Detach(ObjectName),
    Attach(ObjectName),
    Truncate(ObjectName),
    /// `ALTER`, and with no alteration whatever else needs a table that takes writes.
    Alter(ObjectName, Vec<Alteration>),
    Rename(Vec<Move<ObjectName>>),
    RenameDatabase(Move<Name>),
    Exchange(Vec<[ObjectName; 2]>),
    Insert(Insert),
    Select(Vec<Source>),
    ReloadConfig,
    /// `None` is all of them.
    ReloadDictionary(Option<ObjectName>),
    RefreshView(ObjectName),
    FlushDistributed(ObjectName),
    SendDistributed(bool),
    SyncReplica(ObjectName),
    RestartReplica(ObjectName),
    RestoreReplica(ObjectName),
    RestoreDatabase(Name),
    DropReplica(Name, Scope),
    DropDatabaseReplica(Name, Scope),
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
    Rows,
    Session,
    BackgroundWork,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub unmodelled: Option<Unmodelled>,
    pub command: Command,
    pub on_cluster: Option<Arc<str>>,
    /// Whether it has an engine or a table function whose arguments may be credentials.
    pub reaches_outside: bool,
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
        self.reads.iter().map(|source| &source.name).chain(target)
    }
}

impl Command {
    /// The first object whose definition it changes.
    pub fn defined(&self) -> Option<&ObjectName> {
        match self {
            Self::Create { object, .. } => Some(&object.name),
            Self::Drop { names, .. } => names.first(),
            Self::Detach(name) | Self::Attach(name) => Some(name),
            Self::Alter(name, alterations) if !alterations.is_empty() => Some(name),
            Self::Rename(moves) => moves.first().map(|first| &first.from),
            Self::Exchange(pairs) => pairs.first().map(|[first, _]| first),
            _ => None,
        }
    }

    /// The table of which only one replica runs it, if that is a replicated one.
    pub fn shared_table(&self) -> Option<&ObjectName> {
        if let Self::Alter(name, _) | Self::Truncate(name) = self { Some(name) } else { None }
    }

    /// As an initiator sends it to other hosts: what it creates has the same UUID on each.
    pub fn with_uuid(&self, number: u32) -> Self {
        let mut command = self.clone();
        let given = || number.to_string().into();
        match &mut command {
            Self::CreateDatabase { uuid, .. } => _ = uuid.get_or_insert_with(given),
            Self::Create { object, like, .. }
                if like.is_some() || matches!(object.engine, Engine::Replicated { .. }) =>
            {
                Arc::make_mut(object).uuid.get_or_insert_with(given);
            }
            _ => {}
        }
        command
    }
}

/// The names of the macros in a text.
pub fn macros_in(text: &str) -> impl Iterator<Item = &str> {
    text.split('{').skip(1).map(|rest| rest.split('}').next().unwrap_or_default())
}
