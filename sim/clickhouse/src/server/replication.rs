//! ReplicatedMergeTree. It goes through Keeper and the interserver port, and never reads `remote_servers`.

use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, HostId, Time, log};

use super::keeper::Replica;
use super::volume::Table;
use super::{Chore, Code, Outcome, Row};
use crate::branch::Branch;
use crate::input::HostSpec;
use crate::site::{INTERSERVER, Look, Site};
use crate::sql::{Engine, Object, ObjectName};

const FETCH: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(500));
const FETCH_RETRY: Duration = Duration::secs(5);

impl Replica {
    pub fn of(object: &Object, host: &HostSpec) -> Option<Self> {
        let Engine::Replicated { path, replica } = &object.engine else { return None };
        let macros: [(&str, &str); 9] = [
            ("{all-sharded-shard}", &host.service),
            ("{server_uuid}", &host.service),
            ("{shard}", &host.shard),
            ("{replica}", &host.service),
            ("{cluster}", &host.cluster),
            ("{installation}", &host.installation),
            ("{database}", &object.name.database),
            ("{table}", &object.name.name),
            ("{uuid}", "{database}.{table}"),
        ];
        let expand = |text: &str| {
            macros.iter().rev().fold(text.to_owned(), |text, (name, value)| {
                if text.contains(name) { text.replace(name, value) } else { text }
            })
        };
        // A macro of the user's own in a replica's name is there to tell hosts apart.
        let name = Some(expand(replica))
            .filter(|name| !name.contains('{'))
            .map_or_else(|| Arc::clone(&host.service), Arc::from);
        Some(Self { path: expand(path).into(), name })
    }
}

impl<'a> Look<'a> {
    /// The rows that the table has yet to fetch, and when each was written.
    fn missing(self, table: &'a Table) -> impl Iterator<Item = (Row, Time)> {
        let keeper = &self.model.keeper;
        let shared = table
            .replica
            .as_ref()
            .filter(|replica| keeper.is_registered(replica))
            .map(|replica| &keeper.tables[&replica.path]);
        shared
            .into_iter()
            .flat_map(|shared| &shared.log)
            .filter(|(row, _)| !table.rows.contains(row))
            .map(|(row, at)| (*row, *at))
    }

    /// The largest `absolute_delay` in `system.replicas`.
    pub fn replication_delay(self, host: HostId) -> Outcome<Duration> {
        self.connect(host)?.lists_tables()?;
        let tables = self.slot(host).volume.iter().flat_map(|volume| volume.tables());
        Ok(tables.flat_map(|table| self.missing(table)).map(|(_, at)| self.sim.now() - at).max().unwrap_or_default())
    }
}

impl Site<'_> {
    pub(super) fn store(&mut self, host: HostId, name: &ObjectName, row: Row) {
        let Some(table) = self.volume(host).get_mut(name) else { return };
        table.rows.insert(row);
        let path = table.replica.as_ref().map(|replica| Arc::clone(&replica.path));
        let Some(shared) = path.and_then(|path| self.model.keeper.tables.get_mut(&path)) else { return };
        shared.log.entry(row).or_insert(self.sim.now());
        let peers: Vec<HostId> = shared.replicas.values().copied().filter(|&peer| peer != host).collect();
        peers.into_iter().for_each(|peer| self.fetch_soon(peer));
    }

    pub(super) fn fetch_soon(&mut self, host: HostId) {
        let after = self.rng(host).within(FETCH);
        self.plan(host, after, Chore::Fetch);
    }

    pub(super) fn fetch(&mut self, host: HostId) {
        let look = self.look();
        let mut fetched = Vec::new();
        let mut is_behind = false;
        for table in look.slot(host).volume.iter().flat_map(|volume| volume.tables()) {
            for (row, _) in look.missing(table) {
                let name = &table.object.name;
                let offers = |&peer: &HostId| {
                    look.peer(host, peer, INTERSERVER).is_some()
                        && look.table(peer, name).is_ok_and(|theirs| theirs.rows.contains(&row))
                };
                let mut peers =
                    table.replica.iter().flat_map(|replica| look.model.keeper.tables[&replica.path].replicas.values());
                if look.writable(host, name).is_ok() && peers.any(offers) {
                    fetched.push((name.clone(), row));
                } else {
                    is_behind = true;
                }
            }
        }
        for (name, row) in fetched {
            self.volume(host).get_mut(&name).into_iter().for_each(|table| _ = table.rows.insert(row));
        }
        if is_behind {
            self.sim.reach(Branch::FailsToFetch);
            self.plan(host, FETCH_RETRY, Chore::Fetch);
        }
    }

    /// `SYSTEM DROP REPLICA`, for all tables of the host that runs it.
    pub(super) fn drop_replica(&mut self, host: HostId, name: &Arc<str>) -> Outcome {
        let look = self.look();
        look.connect(host)?.lists_tables()?;
        let own: Vec<&Replica> = look
            .slot(host)
            .volume
            .iter()
            .flat_map(|volume| volume.tables())
            .filter_map(|table| table.replica.as_ref())
            .collect();
        let mut dropped = Vec::new();
        for replica in own {
            look.keeper(host)?;
            let Some(&owner) = look.model.keeper.tables.get(&replica.path).and_then(|shared| shared.replicas.get(name))
            else {
                continue;
            };
            let other = Replica { path: Arc::clone(&replica.path), name: Arc::clone(name) };
            if look.is_active(owner, &other) {
                return Err(Code::TableWasNotDropped.with(format!("Can't drop replica: {name}, because it's active")));
            }
            dropped.push(other);
        }
        dropped.iter().for_each(|replica| self.model.keeper.unregister(replica));
        log!(self.sim.log_of(host), Info, "InterpreterSystemQuery: Dropped replica {name} of {} tables", dropped.len());
        Ok(())
    }
}

impl Look<'_> {
    /// Whether a session holds the replica's `is_active` node: that of a server that has the table, or of a killed one.
    fn is_active(self, owner: HostId, replica: &Replica) -> bool {
        let tables = self.slot(owner).volume.iter().flat_map(|volume| volume.tables());
        let has_table = tables.filter_map(|table| table.replica.as_ref()).any(|own| own.path == replica.path);
        (has_table && self.has_keeper(owner))
            || self.model.keeper.lingering.get(&owner).is_some_and(|end| self.sim.now() < *end)
    }
}
