//! A server's start, its timers, the reload of its config, and its end.

use std::sync::Arc;

use churnsim_engine::{Duration, DurationRange, Fact, Key, fact, log};
use churnsim_scenario::Change;

use super::instance::Instance;
use super::volume::Database;
use crate::branch::Branch;
use crate::exception::{Code, Exception, Outcome};
use crate::facts;
use crate::program::{Chore, Timer};

pub const CONFIG_POLL: Duration = Duration::secs(2);
const DNS_REFRESH: Duration = Duration::secs(15);
const SHUTDOWN: DurationRange = DurationRange::new(Duration::millis(500), Duration::secs(3));
const KILLED: u16 = 137;

impl Instance<'_> {
    pub(super) fn start(mut self) {
        self.locate_keeper();
        if self.memory().cluster("{cluster}").is_err() {
            self.reach(Branch::StartsWithoutCluster);
        }
        let default_database = self.memory().config.layers().iter().find_map(|layer| layer.default_database.clone());
        default_database
            .into_iter()
            .for_each(|name| _ = self.volume().databases.entry(name).or_insert(Database::ATOMIC));
        self.note_config("Application: Starting ClickHouse", "starts");
        self.begin_loading();
    }

    pub fn on_timer(mut self, timer: Timer) {
        match timer {
            Timer::Listen => {
                let outcome = self.listen();
                self.go_on_unless(outcome);
            }
            Timer::Load => {
                let outcome = self.load();
                self.go_on_unless(outcome);
            }
            Timer::Exit => {
                self.send_queues();
                self.exit(0, Duration::ZERO);
            }
            Timer::Dictionary(name) => self.on_dictionary_timer(&name),
            Timer::Refresh(name) => self.on_refresh_timer(&name),
            Timer::Chore(chore) => {
                self.memory().due.retain(|due| *due != chore);
                match chore {
                    Chore::Reload => self.reload(),
                    Chore::RefreshDns => self.refresh_dns(),
                    Chore::Activate => self.activate(),
                    Chore::Send => self.send_queues(),
                    Chore::Fetch => self.fetch(),
                    Chore::RunTasks => self.run_tasks(),
                }
            }
        }
    }

    /// An exception during start-up ends the process.
    fn go_on_unless(mut self, outcome: Outcome) {
        if let Err(exception) = outcome {
            log!(self.log(), Error, "Application: {exception}");
            self.reach(Branch::FailsToStart);
            self.exit(exception.code as u16 % 256, Duration::ZERO);
        }
    }

    /// SIGTERM, or `SYSTEM SHUTDOWN`.
    pub fn shut_down(&mut self) {
        if std::mem::replace(&mut self.memory().is_ending, true) {
            return;
        }
        self.memory().is_listening = false;
        let needed = self.rng().within(SHUTDOWN) + self.shutdown_delay();
        self.set_timer(needed, Timer::Exit);
        let host = self.host;
        fact!(self.log(), {
            let causes = [Key::steps_on(host), Key::shared(facts::PASS)];
            Fact::notable("shuts down").writes([Key::kept(host, facts::SERVICE)]).reads(causes)
        });
        self.mark(Change::Major);
    }

    /// SIGKILL. Nobody closes its session in Keeper.
    pub fn kill(mut self) {
        let config = self.view().memory.config.own.keeper.clone().filter(|_| self.view().keeper().is_ok());
        if config.is_some() {
            self.reach(Branch::LeavesSession);
        }
        self.exit(KILLED, config.map_or(Duration::ZERO, |config| config.session_timeout));
    }

    fn exit(mut self, code: u16, session_lasts: Duration) {
        let host = self.host;
        log!(self.log(), Info, "kubelet: the container has ended with exit code {code}");
        if code != 0 {
            fact!(self.log(), {
                let causes = [Key::steps_on(host), Key::own(facts::CONFIG)];
                Fact::notable(format!("exits with code {code}")).writes([Key::kept(host, facts::SERVICE)]).reads(causes)
            });
        }
        self.vanish(session_lasts);
    }

    /// The server will see changed files at its next poll.
    pub fn reload_soon(mut self) {
        self.plan_tick(CONFIG_POLL, Chore::Reload);
    }

    /// A reload never touches the loader's jobs.
    pub(super) fn reload(&mut self) {
        let files = self.files();
        let former = std::mem::replace(&mut self.memory().config, files);
        self.locate_keeper();
        self.mark(Change::Minor);
        if !Arc::ptr_eq(&former.common, &self.memory().config.common) {
            self.reach(Branch::ReloadsConfig);
            self.note_config("ConfigReloader: Loaded config", "reloads its config,");
        }
    }

    fn note_config(&mut self, line: &str, verb: &str) {
        let host = self.host;
        let Some(clusters) = self.describe(|view| view.describe_clusters()) else { return };
        log!(self.log(), Info, "{line}, with {clusters}");
        fact!(self.log(), {
            let fact = Fact::notable(format!("{verb} with {clusters}"));
            fact.writes([Key::own(facts::CONFIG)]).reads([Key::kept(host, facts::MOUNT)])
        });
    }

    pub(super) fn refresh_dns_soon(mut self) {
        self.plan_tick(DNS_REFRESH, Chore::RefreshDns);
    }

    pub(super) fn refresh_dns(&mut self) {
        self.memory().dns_as_of = self.view().now();
        self.mark(Change::Minor);
    }

    /// Counts an exception in `system.errors`.
    pub(super) fn count<T>(&mut self, outcome: Outcome<T>) -> Outcome<T> {
        if let Err(Exception { code: Code::ClusterDoesntExist, .. }) = outcome {
            self.memory().missing_cluster_errors += 1;
        }
        outcome
    }
}
