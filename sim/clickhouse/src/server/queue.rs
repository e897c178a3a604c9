//! A client's statement, and the DDL worker that runs it on other hosts.
//!
//! Follows ClickHouse 25.8 `src/Interpreters/DDLWorker.cpp` and `DDLTask.cpp`.

use std::collections::BTreeSet;
use std::sync::Arc;

use churnsim_engine::{HostId, log};
use churnsim_scenario::Change;

use super::instance::{Instance, View};
use super::replication::RETRY;
use crate::exception::{Code, Outcome};
use crate::keeper::{Entry, Task};
use crate::program::Chore;
use crate::sql::{Command, Name};

impl View<'_> {
    /// The path of the replicated table that the command changes for all its replicas.
    pub fn shared_path(self, command: &Command) -> Option<Arc<str>> {
        Some(Arc::clone(&self.volume.get(command.shared_table()?)?.replica.as_ref()?.path))
    }

    /// Whether its own config has it in that cluster.
    pub fn is_in_cluster(self, name: &str) -> bool {
        self.memory.cluster(name).is_ok_and(|cluster| cluster.hosts().any(|listed| listed == self.host))
    }
}

impl Instance<'_> {
    /// Returns the task that the client waits for, if other hosts must run it too.
    pub fn submit(&mut self, command: &Command, on_cluster: Option<&str>) -> Outcome<Option<Task>> {
        let database = command.defined().map(|name| &name.database);
        let replica = database.and_then(|name| self.view().volume.databases.get(name)?.replica.clone());
        match (replica.zip(database), on_cluster) {
            (Some((_, database)), Some(cluster)) if *cluster != **database => {
                Err(Code::IncorrectQuery.with("ON CLUSTER is not allowed for Replicated database"))
            }
            (Some((replica, database)), _) => self.replicate(database, &replica, command).map(Some),
            (None, Some(cluster)) => self.distribute(command, cluster).map(Some),
            (None, None) => self.execute(command).map(|()| None),
        }
    }

    /// Queues a statement for the hosts that its own config lists now.
    fn distribute(&mut self, command: &Command, cluster: &str) -> Outcome<Task> {
        let listed = self.memory().cluster(cluster).map(|it| (Arc::clone(&it.name), Vec::from_iter(it.hosts())));
        let (cluster, hosts) = self.count(listed)?;
        let command = command.with_uuid(self.new_uuid());
        self.enqueue(command, Some(cluster), None, &hosts)
    }

    /// `done_for` is the path of a replicated table that it has changed already.
    pub(super) fn enqueue(
        &mut self,
        command: Command,
        cluster: Option<Name>,
        done_for: Option<Arc<str>>,
        hosts: &[HostId],
    ) -> Outcome<Task> {
        let entry =
            Entry { command, cluster, done_for: BTreeSet::from_iter(done_for), unfinished: hosts.len(), error: None };
        let task = self.keeper()?.enqueue(entry, hosts);
        self.notify(hosts, |other| other.run_tasks());
        Ok(task)
    }

    /// The DDL worker. Its own start-up job is cancelled with any table's.
    pub(super) fn run_tasks(&mut self) {
        loop {
            let view = self.view();
            if !view.memory.failures.is_empty() || !view.memory.is_activated || view.memory.tree.is_none() {
                return;
            }
            let Ok(tree) = view.keeper() else { return self.plan(RETRY, Chore::RunTasks) };
            let Some(task) = tree.next_task(self.host) else { return };
            if !view.is_serving() {
                return self.plan(RETRY, Chore::RunTasks);
            }
            let Entry { command, cluster, done_for, .. } = tree.entry(task);
            let path = view.shared_path(command);
            let outcome = match cluster {
                Some(cluster) if !view.is_in_cluster(cluster) => Err(Code::InconsistentClusterDefinition
                    .with(format!("Not found host {} in definition of cluster {cluster}", view.name_of(self.host)))),
                _ if path.as_ref().is_some_and(|path| done_for.contains(path)) => {
                    let table = command.shared_table().cloned().expect("it has a path");
                    self.catch_up(&table);
                    Ok(())
                }
                _ => self.execute(&command.clone()),
            };
            if let Err(error) = &outcome {
                log!(self.log(), Error, "DDLWorker: {error}");
            }
            let host = self.host;
            self.keeper().expect("it has just answered").finish_task(host, outcome, path);
            self.mark(Change::Minor);
        }
    }
}
