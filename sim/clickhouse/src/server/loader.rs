//! Start-up. The loader runs each object's jobs once, and keeps their results for the life of the process.

use std::collections::BTreeMap;

use churnsim_engine::{Duration, DurationRange, Fact, HostId, Key, fact, log};
use churnsim_scenario::Change;

use super::volume::Table;
use super::{Chore, Code, Exception, Outcome, Server, Timer};
use crate::branch::Branch;
use crate::facts;
use crate::kube::Exit;
use crate::site::Site;
use crate::sql::{Engine, ObjectName};

const START: DurationRange = DurationRange::new(Duration::millis(300), Duration::millis(1500));
const LOAD: DurationRange = DurationRange::new(Duration::millis(20), Duration::millis(200));

#[derive(Clone)]
pub struct JobFailure {
    /// Whether it was a job that this one depends on that failed.
    pub is_cancelled: bool,
    /// The exception of the job that failed.
    cause: Exception,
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
    /// A Distributed table needs its cluster only to name the shards of the files in its queue.
    pub(super) fn open(&self, table: &Table) -> Outcome {
        match &table.object.engine {
            Engine::Distributed { cluster, .. } if !table.queue.is_empty() => self.cluster(cluster).map(drop),
            _ => Ok(()),
        }
    }

    /// Listing tables, as `system.tables` and `system.replicas` do, waits for all their jobs.
    pub fn lists_tables(&self) -> Outcome {
        match self.failures.first_key_value() {
            Some((name, failure)) => Err(failure.of_waiter(name)),
            None if self.is_loaded => Ok(()),
            None => Err(Code::TimeoutExceeded.with("Timeout exceeded while the tables are loading")),
        }
    }

    fn loads_async(&self) -> bool {
        self.config.own.config.loads_async.or(self.config.common.settings.loads_async).unwrap_or(true)
    }
}

impl Site<'_> {
    pub(super) fn begin_loading(&mut self, host: HostId) {
        self.claim_leftovers(host);
        let jobs = self.volume(host).tables().map(|table| table.object.name.clone()).collect();
        let slot = self.slot(host);
        let start = slot.rng.within(START);
        let load = slot.rng.within(LOAD) + slot.slow_load;
        let Some(server) = &mut slot.server else { return };
        server.jobs = jobs;
        let listen = if server.loads_async() { start } else { start + load + Duration::millis(1) };
        self.set_timer(host, listen, Timer::Listen);
        self.set_timer(host, start + load, Timer::Load);
    }

    pub(super) fn listen(&mut self, host: HostId) {
        let known = std::sync::Arc::clone(&self.model.setting_since);
        let is_ending = self.slot(host).pod.as_ref().is_none_or(|pod| pod.is_ending());
        let Some(server) = self.server(host).filter(|_| !is_ending) else { return };
        let is_unknown = |(path, since): &&(String, _)| {
            server.version.is_some_and(|own| own < *since) && server.has_setting(|set| set == path)
        };
        if let Some((path, _)) = known.iter().find(is_unknown) {
            return self.fail_start(host, &Code::UnknownSetting.with(format!("Unknown setting '{path}'")));
        }
        server.is_listening = true;
        log!(self.sim.log_of(host), Info, "Application: Ready for connections");
        self.mark(Change::Major);
    }

    fn fail_start(&mut self, host: HostId, exception: &Exception) {
        log!(self.sim.log_of(host), Error, "Application: {exception}");
        self.sim.reach(Branch::FailsToStart);
        self.end_container(host, Exit::Failed(exception.code as u16));
    }

    pub(super) fn load(&mut self, host: HostId) {
        let slot = self.slot(host);
        let (Some(server), Some(volume)) = (&mut slot.server, &slot.volume) else { return };
        let mut failures = BTreeMap::new();
        for (name, error) in volume.tables().filter_map(|table| Some((&table.object.name, server.open(table).err()?))) {
            let cause = Code::AsyncLoadFailed.with(format!("Load job 'load table {name}' failed: {error}"));
            failures.insert(name.clone(), JobFailure { is_cancelled: false, cause });
        }
        server.missing_cluster_errors += failures.len() as u32;
        let mut unspread: Vec<ObjectName> = failures.keys().cloned().collect();
        let mut spread: Vec<_> = unspread.iter().map(|name| (name.clone(), None)).collect();
        while let Some(failed) = unspread.pop() {
            for object in
                volume.tables().map(|table| &table.object).filter(|object| object.loads_after.contains(&failed))
            {
                if !failures.contains_key(&object.name) {
                    failures
                        .insert(object.name.clone(), JobFailure { is_cancelled: true, ..failures[&failed].clone() });
                    unspread.push(object.name.clone());
                    spread.push((object.name.clone(), Some(failed.clone())));
                }
            }
        }
        (server.failures, server.is_loaded) = (failures.clone(), true);
        let fatal = server.lists_tables().err().filter(|_| !server.loads_async());
        let objects: Vec<_> = volume
            .tables()
            .map(|table| table.object.clone())
            .filter(|object| !failures.contains_key(&object.name))
            .collect();
        for (name, after) in spread {
            self.sim.reach(if after.is_some() { Branch::CancelsLoadJob } else { Branch::FailsLoadJob });
            log!(self.sim.log_of(host), Error, "AsyncLoader: {}", failures[&name].of_load_job(&name));
            fact!(
                self.sim.log_of(host),
                match after {
                    Some(failed) => Fact::notable(format!("cancels the load of {name}, which needs {failed}"))
                        .reads([facts::job(host, &failed)]),
                    None =>
                        Fact::notable(format!("fails to load {name} for good: its queued insert needs the cluster"))
                            .reads([Key::own(facts::CONFIG), Key::steps_on(host)]),
                }
                .writes([facts::job(host, &name)])
            );
        }
        self.mark(Change::Major);
        if let Some(exception) = fatal {
            return self.fail_start(host, &exception);
        }
        objects.iter().for_each(|object| self.start_refreshing(host, object));
        for chore in [Chore::Send, Chore::Fetch, Chore::RunTasks] {
            self.plan(host, Duration::millis(100), chore);
        }
    }
}
