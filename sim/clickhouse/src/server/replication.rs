//! ReplicatedMergeTree. It goes through Keeper and the interserver port, and never reads `remote_servers`.

use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Time, log};
use churnsim_scenario::Change;

use super::instance::{Instance, View};
use super::volume::Table;
use crate::branch::Branch;
use crate::exception::{Code, Outcome};
use crate::keeper::{Origin, Registration, Replica, Row, Shared};
use crate::program::{Chore, INTERSERVER};
use crate::sql::{Name, ObjectName, Scope};

const FETCH: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(500));
pub(super) const RETRY: Duration = Duration::secs(5);

/// What the other replicas say of a part.
#[derive(PartialEq, Eq)]
enum Offer {
    Offered,
    Unknown,
    /// Each has answered, and none has it.
    LostForever,
}

impl<'a> View<'a> {
    /// What a replicated table shares with the others, unless it is read-only.
    pub(super) fn shared(self, table: &Table) -> Option<&'a Shared> {
        self.keeper().ok().filter(|_| self.memory.is_activated)?.shared(table.replica.as_ref()?)
    }

    /// A replicated table is read-only without Keeper, and without its registration there.
    pub fn writable(self, name: &ObjectName) -> Outcome<&'a Table> {
        let table = self.table(name)?;
        if table.replica.is_some() && self.shared(table).is_none() {
            return Err(Code::TableIsReadOnly.with(format!("Table is in readonly mode: {name}")));
        }
        Ok(table)
    }

    /// Whether each of its replicated tables would take an insert.
    pub fn all_writable(self) -> Outcome {
        let state = self.memory.tree.zip(self.keeper().ok().map(|tree| tree.removals));
        if !self.volume.schema().has_replicas || state.is_some() && self.memory.last_verified.get() == state {
            return Ok(());
        }
        let mut replicated = self.volume.tables().filter(|table| table.replica.is_some());
        replicated.try_for_each(|table| self.writable(&table.object.name).map(drop))?;
        self.memory.last_verified.set(state.filter(|_| self.memory.is_activated));
        Ok(())
    }

    /// The rows that the table has yet to fetch, and when each was written.
    pub(super) fn missing(self, table: &'a Table) -> impl Iterator<Item = (Row, Time)> {
        let log = self.shared(table).into_iter().flat_map(|shared| &shared.log);
        log.filter(|(row, _)| !table.rows.contains(row)).map(|(row, at)| (*row, *at))
    }

    /// The largest `absolute_delay` in `system.replicas`.
    pub fn replication_delay(self) -> Outcome<Duration> {
        self.memory.lists_tables()?;
        let missing = self.volume.tables().flat_map(|table| self.missing(table));
        Ok(missing.map(|(_, at)| self.now() - at).max().unwrap_or_default())
    }

    fn offer(self, replica: &Replica, shared: &Shared, row: Row) -> Offer {
        let others = shared.replicas.iter().filter(|(name, _)| **name != replica.name);
        let answers: Vec<_> =
            others.map(|(_, other)| self.peer(other.host, INTERSERVER)?.offers(&replica.path, row)).collect();
        match (answers.contains(&Some(true)), answers.contains(&None)) {
            (true, _) => Offer::Offered,
            (false, true) => Offer::Unknown,
            (false, false) => Offer::LostForever,
        }
    }

    fn is_behind(self, table: &Table) -> bool {
        let is_in_step = |shared: &Shared| shared.log.keys().eq(&table.rows) && shared.columns == table.object.columns;
        table.replica.is_some()
            && !self.memory.failures.contains_key(&table.object.name)
            && !self.shared(table).is_some_and(is_in_step)
    }
}

impl Instance<'_> {
    pub(super) fn registration(&mut self) -> Registration {
        Registration { host: self.host, held_by: Some(self.memory().session) }
    }

    /// Makes the `is_active` nodes of its replicas. It tries until Keeper answers.
    pub(super) fn activate(&mut self) {
        let View { memory, volume, .. } = self.view();
        let tables = volume.tables().filter(|table| !memory.failures.contains_key(&table.object.name));
        let of_databases = volume.databases.values().filter_map(|database| database.replica.clone());
        let replicas: Vec<Replica> = tables.filter_map(|table| table.replica.clone()).chain(of_databases).collect();
        let registration = self.registration();
        let is_left_over = self.volume().is_left_over;
        match self.keeper() {
            Ok(tree) if is_left_over => replicas.iter().for_each(|replica| _ = tree.register(replica, registration)),
            Ok(tree) => replicas.iter().for_each(|replica| tree.hold(replica, registration.held_by)),
            Err(_) if replicas.is_empty() => {}
            Err(_) => return self.plan(RETRY, Chore::Activate),
        }
        self.volume().is_left_over = false;
        self.memory().is_activated = true;
        self.mark(Change::Major);
        self.refresh_database_clusters();
        self.run_tasks();
        if !replicas.is_empty() {
            self.fetch_soon();
        }
    }

    pub(super) fn store(&mut self, name: &ObjectName, row: Row) {
        let now = self.view().now();
        let Some(table) = self.volume().get_mut(name) else { return };
        table.rows.insert(row);
        let Some(replica) = table.replica.clone() else { return };
        self.change_shared(&replica, |shared| _ = shared.log.entry(row).or_insert(now));
    }

    /// Writes to Keeper what the table's replicas must all come to have.
    pub(super) fn change_shared(&mut self, replica: &Replica, change: impl FnOnce(&mut Shared)) {
        let own = self.host;
        let Ok(tree) = self.keeper() else { return };
        let Some(shared) = tree.paths.get_mut(&replica.path) else { return };
        change(shared);
        let mut others = tree.hosts_of(&replica.path);
        others.retain(|&host| host != own);
        self.notify(&others, |other| other.fetch_soon());
    }

    pub(super) fn fetch_soon(&mut self) {
        let after = self.rng().within(FETCH);
        self.plan(after, Chore::Fetch);
    }

    /// Brings each replicated table in step with Keeper, as far as the other replicas allow.
    pub(super) fn fetch(&mut self) {
        let view = self.view();
        let behind: Vec<_> =
            view.volume.tables().filter(|table| view.is_behind(table)).map(|it| it.object.name.clone()).collect();
        if behind.iter().filter(|name| !self.catch_up(name)).count() > 0 {
            self.plan(RETRY, Chore::Fetch);
        }
    }

    /// Returns whether it has come in step.
    pub(super) fn catch_up(&mut self, name: &ObjectName) -> bool {
        let copy_time = self.copy_time();
        let view = self.view();
        let Some(table) = view.volume.get(name) else { return true };
        let Some((replica, shared)) = table.replica.clone().zip(view.shared(table)) else { return false };
        let offers: Vec<(Row, Offer)> =
            view.missing(table).map(|(row, _)| (row, view.offer(&replica, shared, row))).collect();
        let mut table = table.clone();
        table.rows.retain(|row| shared.log.contains_key(row));
        if table.object.columns != shared.columns {
            Arc::make_mut(&mut table.object).columns = shared.columns.clone();
        }
        let is_copying = table.copied_for < copy_time;
        let mut is_in_step = true;
        for (row, offer) in offers {
            match offer {
                Offer::Offered if row.origin == Origin::Existing && is_copying => {
                    table.copied_for += RETRY;
                    is_in_step = false;
                }
                Offer::Offered => _ = table.rows.insert(row),
                Offer::Unknown => {
                    self.reach(Branch::FailsToFetch);
                    is_in_step = false;
                }
                Offer::LostForever => {
                    log!(self.log(), Error, "ReplicatedMergeTreePartCheckThread: A part of {name} is lost forever");
                    self.change_shared(&replica, |shared| _ = shared.log.remove(&row));
                }
            }
        }
        self.volume().add(table);
        self.mark(Change::Minor);
        is_in_step
    }

    pub(super) fn truncate(&mut self, name: &ObjectName) -> Outcome {
        let replica = self.view().writable(name)?.replica.clone();
        replica.iter().for_each(|replica| self.change_shared(replica, |shared| shared.log.clear()));
        let table = self.volume().get_mut(name).expect("it is writable");
        table.rows.clear();
        table.queue.clear();
        Ok(())
    }

    /// `SYSTEM RESTORE REPLICA`.
    pub(super) fn restore_replica(&mut self, name: &ObjectName) -> Outcome {
        let tree = self.view().keeper()?;
        let table = self.view().table(name)?.clone();
        let replica = table.replica.filter(|replica| tree.shared(replica).is_none());
        let replica = replica.ok_or_else(|| Code::BadArguments.with("Replica must be readonly"))?;
        let registration = self.registration();
        let shared = self.keeper()?.register(&replica, registration);
        if shared.replicas.len() == 1 {
            shared.columns = table.object.columns.clone();
        }
        table.rows.into_iter().for_each(|row| self.store(name, row));
        self.fetch_soon();
        Ok(())
    }

    /// `SYSTEM DROP REPLICA`.
    pub(super) fn drop_replica(&mut self, name: &Name, scope: &Scope) -> Outcome {
        let view = self.view();
        view.memory.lists_tables()?;
        if let Scope::Table(table) = scope {
            view.table(table)?;
        }
        let tables = view.volume.tables().filter(|table| match scope {
            Scope::Server => true,
            Scope::Database(database) => table.object.name.database == *database,
            Scope::Table(only) => table.object.name == *only,
            Scope::Path(_) => false,
        });
        let own: Vec<Replica> = tables.filter_map(|table| table.replica.clone()).collect();
        self.drop_from(own, scope, name)
    }

    /// Removes the replica of that name from the paths of its own ones, or from the path that the statement gives.
    pub(super) fn drop_from(&mut self, own: Vec<Replica>, scope: &Scope, name: &Name) -> Outcome {
        if own.iter().any(|replica| replica.name == *name) {
            return Err(Code::TableWasNotDropped.with("We can't drop local replica"));
        }
        let given = if let Scope::Path(path) = scope { Some(Arc::clone(path)) } else { None };
        for path in own.into_iter().map(|replica| replica.path).chain(given) {
            let replica = Replica { path, name: Arc::clone(name) };
            match self.view().keeper()?.registration(&replica) {
                Some(registration) if self.view().is_active(registration) => {
                    return Err(
                        Code::TableWasNotDropped.with(format!("Can't drop replica: {name}, because it's active"))
                    );
                }
                Some(_) => {
                    self.keeper()?.unregister(&replica);
                    log!(self.log(), Info, "InterpreterSystemQuery: Dropped replica {name} from {}", replica.path);
                    let others = self.keeper()?.hosts_of(&replica.path);
                    self.notify(&others, |other| other.refresh_database_clusters());
                }
                None if matches!(scope, Scope::Path(_)) => {
                    return Err(Code::BadArguments.with(format!("Replica {name} does not exist at {}", replica.path)));
                }
                None => {}
            }
        }
        Ok(())
    }
}
