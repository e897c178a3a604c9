//! Inserts. One into a Distributed table is acknowledged once it is queued on the disk.

use churnsim_engine::{Duration, HostId, log};

use super::volume::Table;
use super::{Chore, Code, Outcome, Row};
use crate::branch::Branch;
use crate::site::{Look, NATIVE, Site};
use crate::sql::{Engine, ObjectName};

const FIRST_RETRY: Duration = Duration::millis(100);
const LONGEST_RETRY: Duration = Duration::secs(30);

impl<'a> Look<'a> {
    /// A replicated table is read-only without Keeper, and without its registration there.
    pub fn writable(self, host: HostId, name: &ObjectName) -> Outcome<&'a Table> {
        let table = self.table(host, name)?;
        match &table.replica {
            Some(replica) if !self.has_keeper(host) || !self.model.keeper.is_registered(replica) => {
                Err(Code::TableIsReadOnly.with(format!("Table is in readonly mode: {name}")))
            }
            _ => Ok(table),
        }
    }

    /// Whether each replicated table of the host would take an insert.
    pub fn all_writable(self, host: HostId) -> Outcome {
        let Some(volume) = &self.slot(host).volume else { return Ok(()) };
        if self.has_keeper(host) && self.model.keeper.registrations.get(&host) == Some(&volume.summary().replicated) {
            return Ok(());
        }
        let mut replicated = volume.tables().filter(|table| table.replica.is_some());
        replicated.try_for_each(|table| self.writable(host, &table.object.name).map(drop))
    }
}

impl Site<'_> {
    pub fn insert(&mut self, host: HostId, name: &ObjectName, row: Row) -> Outcome {
        let object = self.look().writable(host, name)?.object.clone();
        match &object.engine {
            Engine::Local | Engine::Replicated { .. } | Engine::MaterializedView { target: None, .. } => {
                self.store(host, name, row)
            }
            Engine::MaterializedView { target: Some(target), .. } => {
                self.look().writable(host, target)?;
                self.store(host, target, row);
            }
            Engine::Distributed { cluster, .. } => {
                let shards = self.look().connect(host)?.cluster(cluster)?.shards.len();
                let shard = self.rng(host).index(shards);
                self.volume(host).get_mut(name).into_iter().for_each(|table| table.queue.push((shard, row)));
                self.plan(host, FIRST_RETRY, Chore::Send);
            }
            Engine::Dictionary { .. } | Engine::View => {
                return Err(Code::NotImplemented.with(format!("Method write is not supported by {name}")));
            }
            Engine::External => {}
        }
        Ok(())
    }

    pub(super) fn send_queues(&mut self, host: HostId) {
        let Some(server) =
            self.look().slot(host).server.as_ref().filter(|server| server.is_loaded && !server.are_sends_stopped)
        else {
            return;
        };
        let tables = self.look().slot(host).volume.iter().flat_map(|volume| volume.tables());
        let queued = tables.filter(|table| !table.queue.is_empty()).map(|table| table.object.name.clone());
        let queued: Vec<_> = queued.filter(|name| !server.failures.contains_key(name)).collect();
        let failures: Vec<_> = queued.iter().filter_map(|name| self.send_queue(host, name).err()).collect();
        let Some(server) = self.server(host) else { return };
        server.send_failures = if failures.is_empty() { 0 } else { server.send_failures + 1 };
        let count = server.send_failures;
        if let Some(error) = failures.first() {
            if count == 1 {
                self.sim.reach(Branch::FailsToSend);
                log!(self.sim.log_of(host), Error, "DistributedInsertQueue: {error}");
            }
            self.plan(host, (FIRST_RETRY * (1 << count.min(16))).min(LONGEST_RETRY), Chore::Send);
        }
    }

    /// Files for a shard that no longer exists just stay.
    pub(super) fn send_queue(&mut self, host: HostId, name: &ObjectName) -> Outcome {
        let table = self.look().table(host, name)?.clone();
        let Engine::Distributed { cluster, table: target } = &table.object.engine else { return Ok(()) };
        let mut outcome = Ok(());
        for (position, row) in table.queue {
            let look = self.look();
            let server = look.slot(host).server.as_ref().expect("it has a table");
            let Some(shard) = server.cluster(cluster)?.shards.get(position) else { continue };
            let replicas = shard.replicas.clone();
            let one_will_do = shard.has_internal_replication;
            let mut send = |&replica: &HostId| match self.look().peer(host, replica, NATIVE) {
                Some(_) => self.insert(replica, target, row),
                None => Err(Code::AllConnectionTriesFailed.with("All connection tries failed")),
            };
            let first = if one_will_do { replicas.iter().map(&mut send).find(Result::is_ok) } else { None };
            match first.unwrap_or_else(|| replicas.iter().try_for_each(send)) {
                Ok(()) => self
                    .volume(host)
                    .get_mut(name)
                    .into_iter()
                    .for_each(|table| table.queue.retain(|file| *file != (position, row))),
                failed => outcome = failed,
            }
        }
        outcome
    }
}
