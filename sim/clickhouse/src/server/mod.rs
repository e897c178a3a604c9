//! A ClickHouse server: what it loads, what it answers, and what it does in the background.

mod ddl;
mod dictionaries;
mod distributed;
mod exception;
mod keeper;
mod loader;
mod query;
mod replication;
mod volume;

use std::collections::BTreeMap;
use std::sync::Arc;

use churnsim_engine::{Duration, Fact, HostId, Key, Time, fact, log};
use churnsim_scenario::Change;

pub use self::dictionaries::{Dictionary, Refresh};
pub use self::exception::{Code, Exception, Outcome};
pub use self::keeper::{Keeper, Task};
pub use self::loader::JobFailure;
pub use self::query::Twins;
pub use self::volume::{Row, Volume};
use crate::branch::Branch;
use crate::facts;
use crate::input::Version;
use crate::kube::{Cluster, Exit, Files};
use crate::site::{Event, Site};
use crate::sql::ObjectName;

pub const CONFIG_POLL: Duration = Duration::secs(2);
const DNS_REFRESH: Duration = Duration::secs(15);

/// The memory of one process.
pub struct Server {
    pub config: Files,
    /// `None` is the latest.
    pub version: Option<Version>,
    pub is_listening: bool,
    pub is_loaded: bool,
    /// The objects that were on the disk at the start. Each has a load job and a start-up job.
    pub jobs: Vec<ObjectName>,
    /// A job that has failed or been cancelled is never run again.
    pub failures: BTreeMap<ObjectName, JobFailure>,
    /// Those that have been used.
    pub dictionaries: BTreeMap<ObjectName, Dictionary>,
    pub refreshes: BTreeMap<ObjectName, Refresh>,
    /// The row for `CLUSTER_DOESNT_EXIST` in `system.errors`.
    pub missing_cluster_errors: u32,
    /// The DNS cache has the addresses of this time.
    dns_as_of: Time,
    are_sends_stopped: bool,
    send_failures: u32,
    /// The periodic chores that have something to do, and so a timer.
    due: Vec<Chore>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    Reload,
    RefreshDns,
    Send,
    Fetch,
    RunTasks,
}

pub enum Timer {
    Listen,
    Load,
    Chore(Chore),
    Dictionary(ObjectName),
    Refresh(ObjectName),
}

impl Server {
    /// Looks a cluster up in the present config.
    pub fn cluster(&self, name: &str) -> Outcome<&Cluster> {
        let name = if name == "{cluster}" { &self.config.own.cluster } else { name };
        let found = self.config.common.clusters.iter().find(|cluster| *cluster.name == *name);
        found.ok_or_else(|| Code::ClusterDoesntExist.with(format!("Requested cluster '{name}' not found")))
    }

    fn has_setting(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.config.common.settings.values.keys().chain(self.config.own.config.values.keys()).any(|path| matches(path))
    }
}

impl Site<'_> {
    pub fn start_server(&mut self, host: HostId, config: Files, version: Option<Version>) {
        let server = Server {
            config,
            version,
            is_listening: false,
            is_loaded: false,
            jobs: Vec::new(),
            failures: BTreeMap::new(),
            dictionaries: BTreeMap::new(),
            refreshes: BTreeMap::new(),
            missing_cluster_errors: 0,
            dns_as_of: self.now(),
            are_sends_stopped: false,
            send_failures: 0,
            due: Vec::new(),
        };
        if server.cluster("{cluster}").is_err() {
            self.sim.reach(Branch::StartsWithoutCluster);
        }
        self.slot(host).server = Some(server);
        log!(self.sim.log_of(host), Info, "Application: Starting ClickHouse, with {}", self.look().list_clusters(host));
        self.note_config(host, "starts");
        self.begin_loading(host);
    }

    pub fn end_server(&mut self, host: HostId, exit: Exit) {
        if exit == Exit::Clean {
            self.send_queues(host);
        }
        let had_keeper = self.look().has_keeper(host);
        let session = self.slot(host).server.take().and_then(|server| server.config.own.config.keeper);
        if let Some((_, timeout)) = session.filter(|_| exit == Exit::Killed && had_keeper) {
            self.sim.reach(Branch::LeavesSession);
            self.model.keeper.lingering.insert(host, self.sim.now() + timeout);
        }
    }

    pub fn on_server_timer(&mut self, host: HostId, timer: Timer) {
        let Some(server) = self.server(host) else { return };
        match timer {
            Timer::Listen => self.listen(host),
            Timer::Load => self.load(host),
            Timer::Dictionary(name) => self.on_dictionary_timer(host, &name),
            Timer::Refresh(name) => self.on_refresh_timer(host, &name),
            Timer::Chore(chore) => {
                server.due.retain(|due| *due != chore);
                match chore {
                    Chore::Reload => self.reload(host),
                    Chore::RefreshDns => self.refresh_dns(host),
                    Chore::Send => self.send_queues(host),
                    Chore::Fetch => self.fetch(host),
                    Chore::RunTasks => self.run_tasks(host),
                }
            }
        }
    }

    fn set_timer(&mut self, host: HostId, after: Duration, timer: Timer) {
        self.sim.set_timer(host, after, Event::Server(timer));
    }

    fn plan(&mut self, host: HostId, after: Duration, chore: Chore) {
        if let Some(server) = self.server(host).filter(|server| !server.due.contains(&chore)) {
            server.due.push(chore);
            self.set_timer(host, after, Timer::Chore(chore));
        }
    }

    /// The server will see changed files at its next poll.
    pub fn reload_soon(&mut self, host: HostId) {
        self.plan(host, self.until_tick(host, CONFIG_POLL), Chore::Reload);
    }

    /// A reload never touches the loader's jobs.
    fn reload(&mut self, host: HostId) {
        let slot = self.slot(host);
        let (Some(server), Some(files)) = (&mut slot.server, slot.pod.as_ref().and_then(|pod| pod.mounted.as_ref()))
        else {
            return;
        };
        let is_same = Arc::ptr_eq(&server.config.common, &files.common);
        server.config = files.clone();
        if !is_same {
            log!(
                self.sim.log_of(host),
                Info,
                "ConfigReloader: Loaded config, with {}",
                self.look().list_clusters(host)
            );
            self.sim.reach(Branch::ReloadsConfig);
            self.note_config(host, "reloads its config,");
            self.mark(Change::Minor);
        }
    }

    fn note_config(&mut self, host: HostId, verb: &str) {
        fact!(self.sim.log_of(host), {
            let text = format!("{verb} with {}", self.look().list_clusters(host));
            Fact::notable(text).writes([Key::own(facts::CONFIG)]).reads([Key::kept(host, facts::MOUNT)])
        });
    }

    pub fn refresh_dns_soon(&mut self) {
        self.sim.hosts().ids().for_each(|host| self.plan(host, self.until_tick(host, DNS_REFRESH), Chore::RefreshDns));
    }

    fn refresh_dns(&mut self, host: HostId) {
        let now = self.now();
        self.server(host).into_iter().for_each(|server| server.dns_as_of = now);
        self.mark(Change::Minor);
    }

    /// Counts an exception in `system.errors`.
    fn count<T>(&mut self, host: HostId, outcome: Outcome<T>) -> Outcome<T> {
        if let (Err(Exception { code: Code::ClusterDoesntExist, .. }), Some(server)) = (&outcome, self.server(host)) {
            server.missing_cluster_errors += 1;
        }
        outcome
    }
}
