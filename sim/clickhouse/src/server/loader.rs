//! Start-up. The loader runs each object's jobs once, and keeps their results for the life of the process.
//!
//! Follows ClickHouse 25.8 `src/Common/AsyncLoader.cpp` and `src/Databases/DatabaseOrdinary.cpp`.

use churnsim_engine::{Duration, DurationRange, Fact, Key, fact, log};
use churnsim_scenario::Change;

use super::instance::Instance;
use super::memory::{JobFailure, Server};
use super::volume::Table;
use crate::branch::Branch;
use crate::exception::{Code, Exception, Outcome};
use crate::facts;
use crate::keeper::{Origin, Replica};
use crate::program::{Chore, Timer};
use crate::sql::{Engine, Object, ObjectName};

const START: DurationRange = DurationRange::new(Duration::millis(300), Duration::millis(1500));
const LOAD: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(200));

impl Server {
    /// Where the object is in Keeper, by the present macros.
    pub fn replica_of(&self, object: &Object) -> Outcome<Option<Replica>> {
        let Engine::Replicated { path, replica } = &object.engine else { return Ok(None) };
        self.replica(path, replica, object.uuid.as_ref()).map(Some)
    }

    /// A Distributed table needs its cluster only to name the shards of the files in its queue.
    pub(super) fn open(&self, table: &Table) -> Outcome<Option<Replica>> {
        match &table.object.engine {
            Engine::Distributed { cluster, .. } if !table.queue.is_empty() => self.cluster(cluster).map(|_| None),
            _ => self.replica_of(&table.object),
        }
    }

    fn loads_async(&self) -> bool {
        self.config.layers().iter().find_map(|layer| layer.loads_async).unwrap_or(true)
    }
}

impl Instance<'_> {
    pub(super) fn begin_loading(&mut self) {
        self.memory().jobs = self.view().volume.tables().map(|table| table.object.name.clone()).collect();
        let start = self.rng().within(START);
        let load = self.rng().within(LOAD) + self.slow_load();
        let listen = if self.memory().loads_async() { start } else { start + load + Duration::millis(1) };
        self.set_timer(listen, Timer::Listen);
        self.set_timer(start + load, Timer::Load);
    }

    pub(super) fn listen(&mut self) -> Outcome {
        let dates = self.setting_dates();
        let memory = self.memory();
        if memory.is_ending {
            return Ok(());
        }
        let mut too_new = dates.iter().filter(|(_, since)| !memory.is_at_least(*since));
        if let Some((path, _)) = too_new.find(|(path, _)| memory.config.has_setting(|set| set == path)) {
            return Err(Code::UnknownSetting.with(format!("Unknown setting '{path}'")));
        }
        memory.is_listening = true;
        log!(self.log(), Info, "Application: Ready for connections");
        self.mark(Change::Major);
        Ok(())
    }

    pub(super) fn load(&mut self) -> Outcome {
        let view = self.view();
        let opened: Vec<_> = view.volume.tables().map(|table| view.memory.open(table)).collect();
        let mut failed = Vec::new();
        for (table, outcome) in self.volume().tables_mut().zip(opened) {
            match outcome {
                Ok(replica) => table.replica = replica,
                Err(error) => failed.push((table.object.name.clone(), error)),
            }
        }
        failed.iter().for_each(|(name, error)| self.fail_job(name, error));
        failed.iter().for_each(|(name, _)| self.cancel_dependents(name));
        self.memory().is_loaded = true;
        self.mark(Change::Major);
        if !self.memory().loads_async() {
            self.memory().lists_tables()?;
        }
        let view = self.view();
        let objects = view.volume.tables().map(|table| &table.object);
        let started: Vec<_> =
            objects.filter(|object| !view.memory.failures.contains_key(&object.name)).cloned().collect();
        started.iter().for_each(|object| self.start_refreshing(object));
        self.begin_activating();
        self.plan(Duration::millis(100), Chore::Send);
        Ok(())
    }

    fn begin_activating(&mut self) {
        let replicas = self.view().volume.tables().filter(|table| table.replica.is_some());
        let has_parts = replicas.flat_map(|table| &table.rows).any(|row| row.origin == Origin::Existing);
        let range = self.activation_time();
        if has_parts && range.high > Duration::ZERO {
            let checks = self.rng().within(range);
            self.plan(checks, Chore::Activate);
        } else {
            self.activate();
        }
    }

    fn fail_job(&mut self, name: &ObjectName, error: &Exception) {
        let host = self.host;
        _ = self.count::<()>(Err(error.clone()));
        let cause = Code::AsyncLoadFailed.with(format!("Load job 'load table {name}' failed: {error}"));
        self.reach(Branch::FailsLoadJob);
        log!(self.log(), Error, "AsyncLoader: {cause}");
        fact!(self.log(), {
            let is_cluster = error.code == Code::ClusterDoesntExist;
            let why = if is_cluster { "its queued insert needs the cluster" } else { "a macro is missing" };
            let fact = Fact::notable(format!("fails to load {name} for good: {why}"));
            fact.reads([Key::own(facts::CONFIG), Key::steps_on(host)]).writes([facts::job(host, name)])
        });
        self.memory().failures.insert(name.clone(), JobFailure { is_cancelled: false, cause });
    }

    fn cancel_dependents(&mut self, failed: &ObjectName) {
        let host = self.host;
        let failure = JobFailure { is_cancelled: true, ..self.memory().failures[failed].clone() };
        for name in self.view().dependents(failed) {
            if self.memory().failures.contains_key(&name) {
                continue;
            }
            self.reach(Branch::CancelsLoadJob);
            log!(self.log(), Error, "AsyncLoader: {}", failure.of_load_job(&name));
            fact!(self.log(), {
                let fact = Fact::notable(format!("cancels the load of {name}, which needs {failed}"));
                fact.reads([facts::job(host, failed)]).writes([facts::job(host, &name)])
            });
            self.memory().failures.insert(name.clone(), failure.clone());
            self.cancel_dependents(&name);
        }
    }
}
