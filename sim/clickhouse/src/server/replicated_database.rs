//! The database engine `Replicated`, whose DDL goes through a log in Keeper to every replica.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ddl::Registered;
use super::instance::{Instance, View};
use super::volume::Database;
use crate::config::{Cluster, Shard, Version};
use crate::exception::{Code, Outcome};
use crate::keeper::{Replica, Shared, Task};
use crate::sql::{Command, DEFAULT_PATH, DatabaseEngine, Engine, Name, Scope};

const ARGUMENTS_REFUSED_SINCE: Version = Version(24, 9, 0);
const RESTORE_SINCE: Version = Version(25, 8, 0);

impl View<'_> {
    /// A database takes no DDL without Keeper, and without its registration there.
    fn takes_ddl(self, name: &str, replica: &Replica) -> Outcome {
        let shared = self.keeper().ok().and_then(|tree| tree.shared(replica));
        shared.map(drop).ok_or_else(|| Code::NoZookeeper.with(format!("Database {name} is in readonly mode")))
    }

    /// Whether each of its `Replicated` databases would take DDL.
    pub fn all_take_ddl(self) -> Outcome {
        let mut replicas = self.volume.databases.iter().filter_map(|(name, it)| Some((name, it.replica.as_ref()?)));
        replicas.try_for_each(|(name, replica)| self.takes_ddl(name, replica))
    }

    fn allows_arguments(self, command: &Command) -> Outcome {
        let Command::Create { object, .. } = command else { return Ok(()) };
        let is_explicit = matches!(&object.engine, Engine::Replicated { path, .. } if **path != *DEFAULT_PATH);
        let is_allowed = !self.memory.is_at_least(ARGUMENTS_REFUSED_SINCE)
            || self.memory.config.has_setting(|path| path.ends_with("allow_replicated_engine_arguments"));
        if is_explicit && !is_allowed {
            return Err(Code::BadArguments.with("A table in a Replicated database takes no path and no replica's name"));
        }
        Ok(())
    }
}

/// Its replicas, by the shard in their names.
fn cluster_of(name: &Name, shared: &Shared) -> Cluster {
    let mut shards: BTreeMap<&str, Shard> = BTreeMap::new();
    for (replica, registration) in &shared.replicas {
        let shard = shards.entry(replica.split('|').next().unwrap_or_default());
        shard
            .or_insert(Shard { replicas: Vec::new(), has_internal_replication: false })
            .replicas
            .push(registration.host);
    }
    Cluster { name: Arc::clone(name), shards: shards.into_values().collect() }
}

impl Instance<'_> {
    /// `CREATE DATABASE`. A new replica makes the tables that Keeper lists.
    pub(super) fn join_database(&mut self, name: &Name, engine: &DatabaseEngine, replica: Replica) -> Outcome {
        if self.view().keeper()?.shared(&replica).is_some() {
            let text = format!("Replica {} of replicated database at {} already exists", replica.name, replica.path);
            return Err(Code::ReplicaAlreadyExists.with(text));
        }
        self.volume()
            .databases
            .insert(Arc::clone(name), Database { engine: engine.clone(), replica: Some(replica.clone()) });
        self.recover(name, &replica)
    }

    fn recover(&mut self, name: &Name, replica: &Replica) -> Outcome {
        let registration = self.registration();
        let tree = self.keeper()?;
        tree.skip_database_tasks(registration.host, name);
        let objects = tree.register(replica, registration).objects.clone();
        let hosts = tree.hosts_of(&replica.path);
        self.notify(&hosts, |other| other.refresh_database_clusters());
        for object in objects {
            if self.volume().get(&object.name).is_none() {
                self.install(&object, Registered::IsTakenOver)?;
            }
        }
        self.write_snapshot(name, replica)
    }

    fn write_snapshot(&mut self, name: &Name, replica: &Replica) -> Outcome {
        let objects = self.view().volume.tables().map(|table| &table.object);
        let objects = objects.filter(|object| object.name.database == *name).cloned().collect();
        self.keeper()?.paths.get_mut(&replica.path).expect("it is registered").objects = objects;
        Ok(())
    }

    pub(super) fn leave_database(&mut self, replica: &Replica) {
        let own = self.host;
        let Ok(tree) = self.keeper() else { return };
        tree.unregister(replica);
        let hosts = [tree.hosts_of(&replica.path), vec![own]].concat();
        self.notify(&hosts, |other| other.refresh_database_clusters());
    }

    /// Runs DDL here, and then logs it for the other replicas.
    pub(super) fn replicate(&mut self, name: &Name, replica: &Replica, command: &Command) -> Outcome<Task> {
        self.view().takes_ddl(name, replica).and(self.view().allows_arguments(command))?;
        self.run_tasks();
        let command = command.with_uuid(self.new_uuid());
        self.execute(&command)?;
        self.write_snapshot(name, replica)?;
        let own = self.host;
        let mut others = self.keeper()?.hosts_of(&replica.path);
        others.retain(|&host| host != own);
        let done_for = self.view().shared_path(&command);
        self.enqueue(command, None, done_for, &others)
    }

    pub(super) fn refresh_database_clusters(&mut self) {
        let view = self.view();
        let Ok(tree) = view.keeper() else { return };
        let cluster =
            |(name, database): (&Name, &Database)| Some(cluster_of(name, tree.shared(database.replica.as_ref()?)?));
        self.memory().database_clusters = view.volume.databases.iter().filter_map(cluster).collect();
    }

    /// `SYSTEM RESTORE DATABASE REPLICA`.
    pub(super) fn restore_database(&mut self, name: &Name) -> Outcome {
        let view = self.view();
        view.database(name)?;
        if !view.memory.is_at_least(RESTORE_SINCE) {
            return Err(Code::NotImplemented.with("SYSTEM RESTORE DATABASE REPLICA needs ClickHouse 25.8"));
        }
        let replica = view.volume.databases[name].replica.clone();
        self.recover(
            name,
            &replica.ok_or_else(|| Code::BadArguments.with(format!("Database {name} is not Replicated")))?,
        )
    }

    /// `SYSTEM DROP DATABASE REPLICA`.
    pub(super) fn drop_database_replica(&mut self, name: &Name, scope: &Scope) -> Outcome {
        let databases = self.view().volume.databases.iter().filter(|(database, _)| match scope {
            Scope::Server => true,
            Scope::Database(only) => only == *database,
            Scope::Table(_) | Scope::Path(_) => false,
        });
        let own = databases.filter_map(|(_, database)| database.replica.clone()).collect();
        self.drop_from(own, scope, name)
    }
}
