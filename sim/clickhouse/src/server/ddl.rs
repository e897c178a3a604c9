//! Creates, renames and drops databases and their objects.

use std::sync::Arc;

use churnsim_engine::Duration;

use churnsim_scenario::Change;

use super::distributed::FIRST_RETRY;
use super::instance::{Instance, View};
use super::volume::{Database, Table};
use crate::config::Version;
use crate::exception::{Code, Exception, Outcome};
use crate::keeper::Replica;
use crate::program::Chore;
use crate::sql::{DatabaseEngine, Engine, Existing, Move, Name, Object, ObjectName};

/// `database_atomic_delay_before_drop_table_sec`.
const DROP_DELAY: Duration = Duration::secs(480);
const ORDINARY_REFUSED_SINCE: Version = Version(22, 7, 0);

/// What becomes of a replica that Keeper has already.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Registered {
    IsRefused,
    IsTakenOver,
}

fn exists_already(replica: &Replica) -> Exception {
    Code::ReplicaAlreadyExists.with(format!("Replica {}/replicas/{} already exists", replica.path, replica.name))
}

impl View<'_> {
    /// The object of a `CREATE ... AS model`.
    pub(super) fn copy_of(self, model: &ObjectName, object: &Object, has_engine: bool) -> Outcome<Arc<Object>> {
        let model = &self.table(model)?.object;
        let base = if has_engine { object } else { model };
        let mut copy = Object { name: object.name.clone(), uuid: object.uuid.clone(), ..base.clone() };
        copy.columns = model.columns.clone();
        if matches!(copy.engine, Engine::Distributed { .. }) {
            copy.columns.indexes.clear();
        }
        Ok(Arc::new(copy))
    }

    pub(super) fn has_no_dependents(self, name: &ObjectName) -> Outcome {
        let Some(dependent) = self.dependents(name).into_iter().next() else { return Ok(()) };
        Err(Code::HaveDependentObjects
            .with(format!("Cannot drop or rename {name}, because some tables depend on it: {dependent}")))
    }

    fn is_free(self, name: &ObjectName) -> Outcome {
        self.database(&name.database)?;
        if self.volume.get(name).is_some() || self.volume.detached.contains_key(name) {
            return Err(Code::TableAlreadyExists.with(format!("Table {name} already exists")));
        }
        Ok(())
    }

    /// A view's sources must be there, and a Distributed table's cluster.
    fn has_sources(self, object: &Object) -> Outcome {
        match &object.engine {
            Engine::Distributed { cluster, .. } => self.memory.cluster(cluster).map(drop),
            Engine::Dictionary { .. } | Engine::External => Ok(()),
            _ => object.uses().filter(|used| !used.is_built_in()).try_for_each(|used| self.table(used).map(drop)),
        }
    }
}

impl Instance<'_> {
    pub(super) fn create_database(
        &mut self,
        name: &Name,
        engine: &DatabaseEngine,
        uuid: Option<&Name>,
        existing: Existing,
    ) -> Outcome {
        let view = self.view();
        if view.database(name).is_ok() {
            let error = Code::DatabaseAlreadyExists.with(format!("Database {name} already exists"));
            return if existing == Existing::Fail { Err(error) } else { Ok(()) };
        }
        let allows_ordinary = !view.memory.is_at_least(ORDINARY_REFUSED_SINCE)
            || view.memory.config.has_setting(|path| path.ends_with("allow_deprecated_database_ordinary"));
        match engine {
            DatabaseEngine::Ordinary if !allows_ordinary => {
                Err(Code::UnknownDatabaseEngine.with("Ordinary database engine is deprecated"))
            }
            DatabaseEngine::Replicated { path, replica } => {
                let replica = view.memory.replica(&path.replace("{database}", name), replica, uuid)?;
                self.join_database(name, engine, replica)
            }
            _ => {
                self.volume().databases.insert(Arc::clone(name), Database { engine: engine.clone(), replica: None });
                Ok(())
            }
        }
    }

    /// `CREATE` makes no loader job.
    pub(super) fn create(&mut self, object: &Arc<Object>, existing: Existing) -> Outcome {
        match (self.view().is_free(&object.name), existing) {
            (Err(error), Existing::Keep) if error.code == Code::TableAlreadyExists => return Ok(()),
            // The new table is made before the old one goes.
            (Err(error), Existing::Replace) if error.code == Code::TableAlreadyExists => {
                let replica = self.memory().replica_of(object)?;
                if let Some(taken) = replica
                    .filter(|it| self.view().table(&object.name).is_ok_and(|old| old.replica.as_ref() == Some(it)))
                {
                    return Err(exists_already(&taken));
                }
                self.drop_table(&object.name)?
            }
            (is_free, _) => is_free?,
        }
        self.view().has_sources(object)?;
        self.install(object, Registered::IsRefused)
    }

    /// Gives the server an empty table, and Keeper its replica.
    pub(super) fn install(&mut self, object: &Arc<Object>, registered: Registered) -> Outcome {
        let replica = self.memory().replica_of(object)?;
        if let Some(replica) = &replica {
            let View { volume, .. } = self.view();
            let lingers = volume.dropped.iter().any(|(old, until)| old == replica && self.view().now() < *until);
            let registration = self.registration();
            let tree = self.keeper()?;
            let is_other = tree.paths.get(&replica.path).is_some_and(|shared| {
                shared.columns.are_known()
                    && object.columns.are_known()
                    && shared.columns.digest() != object.columns.digest()
            });
            if registered == Registered::IsRefused && (lingers || tree.shared(replica).is_some()) {
                return Err(exists_already(replica));
            }
            if registered == Registered::IsRefused && is_other {
                return Err(Code::IncompatibleColumns
                    .with("Table columns structure in ZooKeeper is different from local table structure"));
            }
            let shared = tree.register(replica, registration);
            if !shared.columns.are_known() {
                shared.columns = object.columns.clone();
            }
        }
        self.adopt(Table::new(Arc::clone(object), replica));
        Ok(())
    }

    fn adopt(&mut self, table: Table) {
        self.start_refreshing(&table.object);
        if table.replica.is_some() {
            self.fetch_soon();
        }
        if !table.queue.is_empty() {
            self.plan(FIRST_RETRY, Chore::Send);
        }
        self.volume().add(table);
        self.mark(Change::Minor);
    }

    fn unload(&mut self, name: &ObjectName) -> Outcome<Table> {
        self.view().table(name)?;
        self.memory().dictionaries.remove(name);
        self.memory().refreshes.remove(name);
        Ok(self.volume().remove(name).expect("it was just found"))
    }

    /// Without `SYNC`, an Atomic database keeps the table's replica for a while, so that no other can take its place.
    pub(super) fn run_drop(&mut self, name: &ObjectName, is_sync: bool) -> Outcome {
        let view = self.view();
        view.has_no_dependents(name)?;
        let is_delayed = !is_sync
            && view.volume.databases.get(&name.database).is_some_and(|it| it.engine != DatabaseEngine::Ordinary)
            && !view.memory.config.has_setting(|path| path.contains("database_atomic_"));
        let lingering = view.table(name)?.replica.clone().filter(|_| is_delayed);
        let until = view.now() + DROP_DELAY;
        self.volume().dropped.extend(lingering.map(|replica| (replica, until)));
        self.drop_table(name)
    }

    /// Without Keeper, its replica stays there.
    pub(super) fn drop_table(&mut self, name: &ObjectName) -> Outcome {
        let replica = self.unload(name)?.replica;
        replica.iter().zip(self.keeper()).for_each(|(replica, tree)| tree.unregister(replica));
        Ok(())
    }

    pub(super) fn drop_database(&mut self, name: &Name) -> Outcome {
        self.view().database(name)?;
        self.volume().names_in(name).iter().try_for_each(|table| self.drop_table(table))?;
        let replica = self.volume().databases.remove(name).and_then(|database| database.replica);
        replica.iter().for_each(|replica| self.leave_database(replica));
        Ok(())
    }

    pub(super) fn detach(&mut self, name: &ObjectName) -> Outcome {
        let table = self.unload(name)?;
        table.replica.iter().zip(self.keeper()).for_each(|(replica, tree)| tree.hold(replica, None));
        self.volume().detached.insert(name.clone(), table);
        Ok(())
    }

    pub(super) fn attach(&mut self, name: &ObjectName) -> Outcome {
        let view = self.view();
        let unknown = || Code::UnknownTable.with(format!("Table {name} is not detached"));
        let replica = view.memory.open(view.volume.detached.get(name).ok_or_else(unknown)?)?;
        let session = self.registration().held_by;
        replica.iter().zip(self.keeper()).for_each(|(replica, tree)| tree.hold(replica, session));
        let table = self.volume().detached.remove(name).expect("it was just found");
        self.memory().last_verified.set(None);
        self.adopt(Table { replica, ..table });
        Ok(())
    }

    /// Other objects go on naming the old name, and a replica keeps its path.
    fn adopt_as(&mut self, mut table: Table, name: &ObjectName) {
        Arc::make_mut(&mut table.object).name = name.clone();
        self.adopt(table);
    }

    pub(super) fn rename(&mut self, Move { from, to, if_exists }: &Move<ObjectName>) -> Outcome {
        let view = self.view();
        if *if_exists && view.volume.get(from).is_none() {
            return Ok(());
        }
        view.table(from).and(view.is_free(to)).and(view.has_no_dependents(from))?;
        self.unload(from).map(|table| self.adopt_as(table, to))
    }

    pub(super) fn exchange(&mut self, [one, other]: &[ObjectName; 2]) -> Outcome {
        self.view().table(one).and(self.view().table(other))?;
        if one != other {
            let [first, second] = [self.unload(one)?, self.unload(other)?];
            self.adopt_as(first, other);
            self.adopt_as(second, one);
        }
        Ok(())
    }

    pub(super) fn rename_database(&mut self, Move { from, to, if_exists }: &Move<Name>) -> Outcome {
        let view = self.view();
        match view.database(from) {
            Err(_) if *if_exists => return Ok(()),
            found => found?,
        }
        if view.database(to).is_ok() {
            return Err(Code::DatabaseAlreadyExists.with(format!("Database {to} already exists")));
        }
        let names = view.volume.names_in(from);
        names.iter().try_for_each(|name| view.table(name).and(view.has_no_dependents(name)))?;
        for name in names {
            let table = self.unload(&name)?;
            self.adopt_as(table, &ObjectName { database: Arc::clone(to), ..name });
        }
        let database = self.volume().databases.remove(from).expect("it was just found");
        self.volume().databases.insert(Arc::clone(to), database);
        self.refresh_database_clusters();
        Ok(())
    }
}
