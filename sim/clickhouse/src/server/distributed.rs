//! Inserts. One into a Distributed table is acknowledged once it is queued on the disk.

use churnsim_engine::{Duration, HostId, log};
use churnsim_scenario::Change;

use super::instance::{Instance, View};
use crate::branch::Branch;
use crate::exception::{Code, Outcome};
use crate::keeper::{Origin, Row};
use crate::program::Chore;
use crate::sql::{Engine, Insert, Name, ObjectName};

pub(super) const FIRST_RETRY: Duration = Duration::millis(100);
const LONGEST_RETRY: Duration = Duration::secs(30);

impl View<'_> {
    /// Whether the table would take an insert of these columns.
    pub(super) fn takes(self, name: &ObjectName, columns: &[Name]) -> Outcome {
        let object = &self.writable(name)?.object;
        if let Some(column) = object.columns.first_missing(columns) {
            return Err(Code::NoSuchColumn.with(format!("No such column {column} in table {name}")));
        }
        match &object.engine {
            Engine::Distributed { cluster, has_key, .. } => match self.memory.cluster(cluster)?.shards.len() {
                2.. if !has_key => Err(Code::StorageRequiresParameter.with(
                    "Method write is not supported by storage Distributed with more than one shard and no sharding key provided",
                )),
                _ => Ok(()),
            },
            Engine::MaterializedView { target: Some(target), .. } => self.writable(target).map(drop),
            Engine::Dictionary { .. } | Engine::View => {
                Err(Code::NotImplemented.with(format!("Method write is not supported by {name}")))
            }
            _ => Ok(()),
        }
    }

    /// The rows that the statement copies, unless it writes new ones.
    fn copied_rows(self, insert: &Insert) -> Option<Outcome<Vec<Row>>> {
        match insert.copies.as_ref()? {
            (table, Some(address)) => Some(self.peer_at(address)?.and_then(|peer| peer.rows(table, 0))),
            (table, None) => (!table.is_built_in()).then(|| self.rows_at(table, 0)),
        }
    }
}

impl Instance<'_> {
    pub(super) fn run_insert(&mut self, insert: &Insert) -> Outcome {
        self.view().takes(&insert.table, &insert.columns)?;
        let is_distributed = matches!(self.view().table(&insert.table)?.object.engine, Engine::Distributed { .. });
        let origin = if is_distributed { Origin::Distributed } else { Origin::Direct };
        let copied = self.view().copied_rows(insert).transpose()?.filter(|rows| !rows.is_empty());
        let rows = copied.unwrap_or_else(|| vec![self.new_row(origin)]);
        rows.into_iter().try_for_each(|row| self.insert(&insert.table, &[], row))
    }

    pub(super) fn insert(&mut self, name: &ObjectName, columns: &[Name], row: Row) -> Outcome {
        self.view().takes(name, columns)?;
        let object = self.view().table(name)?.object.clone();
        match &object.engine {
            Engine::MaterializedView { target: Some(target), .. } => self.store(target, row),
            Engine::Distributed { cluster, .. } => {
                let shards = self.memory().cluster(cluster)?.shards.len();
                let shard = self.rng().index(shards);
                self.volume().get_mut(name).into_iter().for_each(|table| table.queue.push((shard, row)));
                self.plan(FIRST_RETRY, Chore::Send);
            }
            Engine::External => {}
            _ => self.store(name, row),
        }
        Ok(())
    }

    pub(super) fn send_queues(&mut self) {
        let View { memory, volume, .. } = self.view();
        if !memory.is_loaded || memory.are_sends_stopped || !volume.contents().has_queue {
            return;
        }
        let queued = volume.tables().filter(|table| !table.queue.is_empty()).map(|table| table.object.name.clone());
        let queued: Vec<_> = queued.filter(|name| !memory.failures.contains_key(name)).collect();
        let failures: Vec<_> = queued.iter().filter_map(|name| self.send_queue(name).err()).collect();
        let count = if failures.is_empty() { 0 } else { self.memory().send_failures + 1 };
        self.memory().send_failures = count;
        if let Some(error) = failures.first() {
            if count == 1 {
                self.reach(Branch::FailsToSend);
                log!(self.log(), Error, "DistributedInsertQueue: {error}");
            }
            self.plan((FIRST_RETRY * (1 << count.min(16))).min(LONGEST_RETRY), Chore::Send);
        }
    }

    /// Files for a shard that no longer exists just stay.
    pub(super) fn send_queue(&mut self, name: &ObjectName) -> Outcome {
        let table = self.view().table(name)?.clone();
        let Engine::Distributed { cluster, table: target, .. } = &table.object.engine else { return Ok(()) };
        let mut outcome = Ok(());
        for (position, row) in table.queue {
            let Some(shard) = self.memory().cluster(cluster)?.shards.get(position).cloned() else { continue };
            let mut send = |&replica: &HostId| self.send(replica, target, &table.object.columns.names, row);
            let first =
                shard.replicas.iter().filter(|_| shard.has_internal_replication).map(&mut send).find(Result::is_ok);
            match first.unwrap_or_else(|| shard.replicas.iter().try_for_each(send)) {
                Ok(()) => {
                    let queue = self.volume().get_mut(name).map(|table| &mut table.queue);
                    queue.into_iter().for_each(|queue| queue.retain(|file| *file != (position, row)));
                    self.mark(Change::Minor);
                }
                failed => outcome = failed,
            }
        }
        outcome
    }
}
