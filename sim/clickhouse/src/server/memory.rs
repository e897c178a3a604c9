//! What one process of a server has in memory.

use std::cell::Cell;
use std::collections::BTreeMap;

use churnsim_engine::Time;

use crate::config::{Cluster, Files, Version};
use crate::exception::{Code, Exception, Outcome};
use crate::keeper::{Replica, Session, TreeId};
use crate::program::Chore;
use crate::sql::{Name, ObjectName, macros_in};

pub struct Server {
    pub config: Files,
    /// `None` is the latest.
    pub version: Option<Version>,
    pub is_listening: bool,
    pub is_loaded: bool,
    /// Whether its replicas have checked their parts against Keeper. They are read-only until then.
    pub is_activated: bool,
    pub(super) is_ending: bool,
    /// The objects that were on the disk at the start. Each has a load job and a start-up job.
    pub jobs: Vec<ObjectName>,
    /// A job that has failed or been cancelled is never run again.
    pub failures: BTreeMap<ObjectName, JobFailure>,
    /// Those that have been used.
    pub dictionaries: BTreeMap<ObjectName, Dictionary>,
    pub refreshes: BTreeMap<ObjectName, Refresh>,
    /// The row for `CLUSTER_DOESNT_EXIST` in `system.errors`.
    pub missing_cluster_errors: u32,
    /// The cluster of each `Replicated` database.
    pub(super) database_clusters: Vec<Cluster>,
    pub(super) session: Session,
    /// Where its config leads in Keeper.
    pub(super) tree: Option<TreeId>,
    /// The tree and its count of removals, when all its replicas were last seen there.
    pub(super) last_verified: Cell<Option<(TreeId, u64)>>,
    /// The DNS cache has the addresses of this time.
    pub(super) dns_as_of: Time,
    pub(super) are_sends_stopped: bool,
    pub(super) send_failures: u32,
    /// The chores that have a timer.
    pub(super) due: Vec<Chore>,
}

#[derive(Clone)]
pub struct JobFailure {
    /// Whether it was a job that this one depends on that failed.
    pub is_cancelled: bool,
    /// The exception of the job that failed.
    pub(super) cause: Exception,
}

#[derive(Default)]
pub struct Dictionary {
    /// It keeps its data when an update fails.
    pub is_loaded: bool,
    pub error: Option<Exception>,
    pub(super) errors: u32,
    pub(super) due: Time,
}

#[derive(Default)]
pub struct Refresh {
    pub has_succeeded: bool,
    pub error: Option<Exception>,
    pub(super) retries: u32,
    pub(super) due: Time,
}

impl JobFailure {
    pub fn of_load_job(&self, name: &ObjectName) -> Exception {
        if self.is_cancelled { self.cancelling(&format!("load table {name}")) } else { self.cause.clone() }
    }

    pub fn cancelling(&self, job: &str) -> Exception {
        Code::AsyncLoadCanceled.with(format!("Load job '{job}' -> {}", self.cause))
    }

    /// What a query of the object is told.
    pub fn of_waiter(&self, name: &ObjectName) -> Exception {
        Code::AsyncLoadWaitFailed
            .with(format!("Waited job failed: {}", self.cancelling(&format!("startup table {name}"))))
    }
}

impl Server {
    pub(super) fn new(config: Files, version: Option<Version>, session: Session, now: Time) -> Self {
        Self {
            config,
            version,
            is_listening: false,
            is_loaded: false,
            is_activated: false,
            is_ending: false,
            jobs: Vec::new(),
            failures: BTreeMap::new(),
            dictionaries: BTreeMap::new(),
            refreshes: BTreeMap::new(),
            missing_cluster_errors: 0,
            database_clusters: Vec::new(),
            session,
            tree: None,
            last_verified: Cell::new(None),
            dns_as_of: now,
            are_sends_stopped: false,
            send_failures: 0,
            due: Vec::new(),
        }
    }

    /// Those of the config, and those of its databases.
    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.config.common.clusters.iter().chain(&self.database_clusters)
    }

    /// Looks a cluster up. Its name may hold macros.
    pub fn cluster(&self, name: &str) -> Outcome<&Cluster> {
        let expanded = name.contains('{').then(|| self.expand(name, None)).transpose()?;
        let name = expanded.as_deref().unwrap_or(name);
        let found = self.clusters().find(|cluster| *cluster.name == *name);
        found.ok_or_else(|| Code::ClusterDoesntExist.with(format!("Requested cluster '{name}' not found")))
    }

    /// A path and a replica's name, with their macros expanded.
    pub(super) fn replica(&self, path: &str, name: &str, uuid: Option<&Name>) -> Outcome<Replica> {
        Ok(Replica { path: self.expand(path, uuid)?.into(), name: self.expand(name, None)?.into() })
    }

    /// A macro's value may hold macros too.
    fn expand(&self, text: &str, uuid: Option<&Name>) -> Outcome<String> {
        const MOST_SUBSTITUTIONS: usize = 30;
        let mut text = text.to_owned();
        for _ in 0..MOST_SUBSTITUTIONS {
            let Some(name) = macros_in(&text).next() else { return Ok(text) };
            text = text.replace(&format!("{{{name}}}"), self.macro_value(name, uuid)?);
        }
        Err(Code::BadArguments.with("Too deep recursion while expanding macros"))
    }

    /// One that a hidden file may define is taken to be the same on a shard's replicas.
    fn macro_value<'a>(&'a self, name: &str, uuid: Option<&'a Name>) -> Outcome<&'a str> {
        let value = match name {
            "uuid" => uuid.ok_or_else(|| {
                Code::BadArguments
                    .with("Macro 'uuid' is only supported with ON CLUSTER, a UUID or a Replicated database")
            })?,
            "server_uuid" => return Ok("{replica}"),
            _ => match self.config.macro_value(name) {
                Some(value) => value,
                None if self.config.layers().iter().any(|layer| layer.has_hidden_files) => return Ok("{shard}"),
                None => return Err(Code::NoElementsInConfig.with(format!("No macro '{name}' in config"))),
            },
        };
        Ok(value)
    }

    /// Listing tables, as `system.tables` and `system.replicas` do, waits for all their jobs.
    pub fn lists_tables(&self) -> Outcome {
        match self.failures.first_key_value() {
            Some((name, failure)) => Err(failure.of_waiter(name)),
            None if self.is_loaded => Ok(()),
            None => Err(Code::TimeoutExceeded.with("Timeout exceeded while the tables are loading")),
        }
    }

    /// Whether it is a release from that one on.
    pub(super) fn is_at_least(&self, version: Version) -> bool {
        self.version.is_none_or(|own| own >= version)
    }

    /// Whether everything has loaded that was asked to.
    pub(super) fn is_whole(&self) -> bool {
        self.is_loaded && self.failures.is_empty() && self.dictionaries.values().all(|dictionary| dictionary.is_loaded)
    }
}
