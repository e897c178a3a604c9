//! Runs statements, on one host or through the `ON CLUSTER` queue.

use std::sync::Arc;

use churnsim_engine::{Duration, HostId, log};
use churnsim_scenario::Change;

use super::keeper::{Entry, Replica};
use super::volume::Table;
use super::{Chore, Code, Outcome, Task};
use crate::input::Version;
use crate::site::Site;
use crate::sql::{Command, DatabaseEngine, Engine, Existing, Object, ObjectName};

const ORDINARY_REFUSED_SINCE: Version = Version(22, 7, 0);
const TASK_RETRY: Duration = Duration::secs(5);

impl Site<'_> {
    pub fn execute(&mut self, host: HostId, command: &Command) -> Outcome {
        self.look().connect(host)?;
        self.mark(Change::Minor);
        // `select` keeps its own count.
        if let Command::Select(names) | Command::Insert(_, names) = command {
            self.select(host, names, 0)?;
        }
        let outcome = self.run(host, command);
        self.count(host, outcome)
    }

    fn run(&mut self, host: HostId, command: &Command) -> Outcome {
        match command {
            Command::CreateDatabase(name, engine, existing) => self.create_database(host, name, *engine, *existing)?,
            Command::Create { object, like, has_engine, existing } => {
                let model = like
                    .as_ref()
                    .map(|like| self.look().table(host, like).map(|table| table.object.clone()))
                    .transpose()?;
                let copy = model
                    .filter(|_| !has_engine)
                    .map(|model| Arc::new(Object { name: object.name.clone(), ..(*model).clone() }));
                self.create(host, copy.as_ref().unwrap_or(object), *existing, false)?;
            }
            Command::DropDatabase { name, if_exists } => {
                let tables = self
                    .volume(host)
                    .tables()
                    .map(|table| table.object.name.clone())
                    .filter(|table| table.database == *name);
                tables.collect::<Vec<_>>().iter().try_for_each(|table| self.drop_table(host, table))?;
                if self.volume(host).databases.remove(name).is_none() && !if_exists {
                    return Err(Code::UnknownDatabase.with(format!("Database {name} does not exist")));
                }
            }
            Command::Drop { name, if_exists: true } if self.volume(host).get(name).is_none() => {}
            Command::Drop { name, .. } => self.drop_table(host, name)?,
            Command::Detach(name) => {
                let table = self.unload(host, name)?;
                self.volume(host).detached.insert(name.clone(), table);
            }
            Command::Attach(name) => {
                let look = self.look();
                let unknown = || Code::UnknownTable.with(format!("Table {name} is not detached"));
                let table = look
                    .slot(host)
                    .volume
                    .as_ref()
                    .and_then(|volume| volume.detached.get(name))
                    .ok_or_else(unknown)?
                    .clone();
                look.connect(host)?.open(&table)?;
                self.volume(host).detached.remove(name);
                self.adopt(host, table);
            }
            Command::Truncate(name) => self.truncate(host, name)?,
            Command::Alter(name) | Command::SyncReplica(name) => _ = self.look().writable(host, name)?,
            Command::Insert(name, _) => {
                let row = self.new_row();
                self.insert(host, name, row)?;
            }
            Command::ReloadConfig => self.reload(host),
            Command::ReloadDictionary(Some(name)) => self.load_dictionary(host, name, 0)?,
            Command::ReloadDictionary(None) => {
                let used: Vec<_> = self.look().connect(host)?.dictionaries.keys().cloned().collect();
                used.iter().try_for_each(|name| self.load_dictionary(host, name, 0))?;
            }
            Command::RefreshView(name) => {
                let view = self.look().table(host, name)?.object.clone();
                self.start_refreshing(host, &view);
            }
            Command::FlushDistributed(name) => self.send_queue(host, name)?,
            Command::SendDistributed(is_on) => {
                self.server(host).into_iter().for_each(|server| server.are_sends_stopped = !is_on);
                self.plan(host, Duration::millis(100), Chore::Send);
            }
            Command::RestoreReplica(name) => self.restore_replica(host, name)?,
            Command::DropReplica(name) => self.drop_replica(host, name)?,
            Command::DropDnsCache => self.refresh_dns(host),
            Command::Shutdown => _ = self.terminate_container(host),
            Command::Select(_) | Command::Irrelevant => {}
        }
        Ok(())
    }

    fn create_database(
        &mut self,
        host: HostId,
        name: &Arc<str>,
        engine: DatabaseEngine,
        existing: Existing,
    ) -> Outcome {
        let server = self.look().connect(host)?;
        let allows_ordinary = server.version.is_some_and(|version| version < ORDINARY_REFUSED_SINCE)
            || server.has_setting(|path| path.ends_with("allow_deprecated_database_ordinary"));
        let databases = &mut self.volume(host).databases;
        match databases.contains_key(name) {
            true if existing == Existing::Fail => {
                Err(Code::DatabaseAlreadyExists.with(format!("Database {name} already exists")))
            }
            false if engine == DatabaseEngine::Ordinary && !allows_ordinary => {
                Err(Code::UnknownDatabaseEngine.with("Ordinary database engine is deprecated"))
            }
            _ => Ok(_ = databases.entry(Arc::clone(name)).or_insert(engine)),
        }
    }

    /// `CREATE` makes no loader job. `attaches` takes over a registration in Keeper.
    pub fn create(&mut self, host: HostId, object: &Arc<Object>, existing: Existing, attaches: bool) -> Outcome {
        let name = &object.name;
        match (self.volume(host).get(name).is_some() || self.volume(host).detached.contains_key(name), existing) {
            (true, Existing::Keep) => return Ok(()),
            (true, Existing::Fail) => return Err(Code::TableAlreadyExists.with(format!("Table {name} already exists"))),
            (true, Existing::Replace) => self.drop_table(host, name)?,
            (false, _) => {}
        }
        if !self.volume(host).databases.contains_key(&name.database) {
            return Err(Code::UnknownDatabase.with(format!("Database {} does not exist", name.database)));
        }
        let look = self.look();
        let server = look.connect(host)?;
        match &object.engine {
            Engine::Distributed { cluster, .. } => _ = server.cluster(cluster)?,
            Engine::Dictionary { .. } | Engine::External => {}
            _ => object
                .uses()
                .filter(|used| !used.is_built_in())
                .try_for_each(|used| look.table(host, used).map(drop))?,
        }
        let replica = Replica::of(object, &server.config.own);
        if let Some(replica) = &replica {
            look.keeper(host)?;
            if look.model.keeper.is_registered(replica) && !attaches {
                return Err(Code::ReplicaAlreadyExists
                    .with(format!("Replica {}/replicas/{} already exists", replica.path, replica.name)));
            }
            self.model.keeper.register(replica, host);
        }
        self.adopt(host, Table::new(Arc::clone(object), replica));
        Ok(())
    }

    fn adopt(&mut self, host: HostId, table: Table) {
        self.start_refreshing(host, &table.object);
        if table.replica.is_some() {
            self.fetch_soon(host);
        }
        if !table.queue.is_empty() {
            self.plan(host, Duration::millis(100), Chore::Send);
        }
        self.volume(host).add(table);
        self.mark(Change::Minor);
    }

    fn unload(&mut self, host: HostId, name: &ObjectName) -> Outcome<Table> {
        self.look().table(host, name)?;
        if let Some(server) = self.server(host) {
            server.dictionaries.remove(name);
            server.refreshes.remove(name);
        }
        Ok(self.volume(host).remove(name).expect("it was just found"))
    }

    pub fn drop_table(&mut self, host: HostId, name: &ObjectName) -> Outcome {
        let replica = self.unload(host, name)?.replica.filter(|_| self.look().has_keeper(host));
        replica.iter().for_each(|replica| self.model.keeper.unregister(replica));
        Ok(())
    }

    fn truncate(&mut self, host: HostId, name: &ObjectName) -> Outcome {
        let path = self.look().writable(host, name)?.replica.as_ref().map(|replica| Arc::clone(&replica.path));
        let shared = path.and_then(|path| self.model.keeper.tables.get_mut(&path));
        let hosts = shared.map_or(vec![host], |shared| {
            shared.log.clear();
            shared.replicas.values().copied().collect()
        });
        for host in hosts {
            if let Some(table) = self.slot(host).volume.as_mut().and_then(|volume| volume.get_mut(name)) {
                table.rows.clear();
                table.queue.clear();
            }
        }
        Ok(())
    }

    fn restore_replica(&mut self, host: HostId, name: &ObjectName) -> Outcome {
        self.look().keeper(host)?;
        let table = self.look().table(host, name)?.clone();
        let replica = table.replica.filter(|replica| !self.model.keeper.is_registered(replica));
        self.model.keeper.register(&replica.ok_or_else(|| Code::BadArguments.with("Replica must be readonly"))?, host);
        table.rows.into_iter().for_each(|row| self.store(host, name, row));
        self.fetch_soon(host);
        Ok(())
    }

    /// Queues a statement for the hosts that the initiator's own config lists now.
    pub fn execute_on_cluster(&mut self, host: HostId, command: &Command, cluster: &str) -> Outcome<Task> {
        let listed = self
            .look()
            .connect(host)?
            .cluster(cluster)
            .map(|cluster| (Arc::clone(&cluster.name), cluster.hosts().collect::<Vec<_>>()));
        let (cluster, hosts) = self.count(host, listed)?;
        self.look().keeper(host)?;
        let keeper = &mut self.model.keeper;
        let task = Task(keeper.entries.len());
        keeper.entries.push(Entry { command: command.clone(), cluster, unfinished: hosts.len(), error: None });
        for host in hosts {
            self.model.keeper.pending.entry(host).or_default().push_back(task);
            self.run_tasks(host);
        }
        Ok(task)
    }

    /// The DDL worker. Its own start-up job is cancelled with any table's.
    pub(super) fn run_tasks(&mut self, host: HostId) {
        while let Some(&task) = self.model.keeper.pending.get(&host).and_then(|tasks| tasks.front()) {
            let look = self.look();
            let Some(server) = look.slot(host).server.as_ref().filter(|server| server.failures.is_empty()) else {
                return;
            };
            if !server.is_loaded || look.serving(host).is_none() || !look.has_keeper(host) {
                return self.plan(host, TASK_RETRY, Chore::RunTasks);
            }
            let Entry { command, cluster, .. } = &look.model.keeper.entries[task.0];
            let outcome = if server.cluster(cluster).is_ok_and(|cluster| cluster.hosts().any(|listed| listed == host)) {
                let command = command.clone();
                self.execute(host, &command)
            } else {
                Err(Code::InconsistentClusterDefinition
                    .with(format!("Not found host {} in definition of cluster {cluster}", look.handle(host))))
            };
            if let Err(error) = &outcome {
                log!(self.sim.log_of(host), Error, "DDLWorker: {error}");
            }
            let keeper = &mut self.model.keeper;
            keeper.pending.entry(host).or_default().pop_front();
            let entry = &mut keeper.entries[task.0];
            (entry.unfinished, entry.error) = (entry.unfinished - 1, entry.error.take().or(outcome.err()));
            self.mark(Change::Minor);
        }
    }
}
