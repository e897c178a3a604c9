//! What the common verbs do to real hosts: signals, files, and the firewall.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, mpsc};

use churnsim_engine::{Duration, HostId, Power};
use churnsim_scenario::{Done, Driver, Failure, HostAction};
use rustix::process::Signal;

use super::too_busy;
use crate::namespace::has_groups;
use crate::process::{Message, Process};
use crate::{Cue, Outbox, RealDriver, RealSystem, firewall};

/// An agent answers within a fraction of a second, unless the processor is starved.
const MAX_START_UP: Duration = Duration::secs(5);
/// A busy agent can be left with the signal handler of its start-up, which logs one SIGTERM and does no more.
const SIGTERM_PATIENCE: Duration = Duration::secs(1);

pub async fn act<R: RealSystem>(cue: &Cue<'_, R>, host: HostId, action: &HostAction) -> Done {
    cue.world().apply(host, action)?;
    let boot = cue.world().hosts()[host].boots;
    let has_exited = |driver: &RealDriver<R>| driver.hosts()[host].has_exited(boot);
    let handle = cue.world().ledger.handle(host).to_owned();
    match action {
        HostAction::Start => {
            let is_decided = |driver: &RealDriver<R>| {
                has_exited(driver) || driver.hosts()[host].power == Power::Paused || R::is_up(driver, host)
            };
            if cue.within(MAX_START_UP, cue.until(is_decided)).await.is_err() {
                return cue.abort(too_busy(&format!("{handle} took over {MAX_START_UP} to start"))).await;
            }
            let driver = cue.world();
            if has_exited(&driver) {
                let why = driver.last_lines.get(&host).map_or("it printed nothing", String::as_str);
                return Err(Failure::Refused(format!("{handle} does not start: {why}")));
            }
        }
        HostAction::Stop => {
            let is_running = cue.within(SIGTERM_PATIENCE, cue.until(has_exited)).await.is_err();
            if is_running && cue.world().processes.get(&host).is_some_and(|process| !process.is_stopping) {
                cue.world().apply(host, action)?;
            }
            cue.until(has_exited).await;
        }
        _ => {}
    }
    Ok(())
}

impl<R: RealSystem> RealDriver<R> {
    /// Does blocking work with a running process on a thread of its own, so that other steps go on meanwhile.
    pub async fn call<T: Send + 'static>(
        cue: &Cue<'_, R>,
        host: HostId,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Done<T> {
        let outbox = cue.world().processes.get(&host).map(|process| process.outbox.clone());
        let Some(outbox) = outbox.filter(|_| cue.world().hosts()[host].power == Power::Running) else {
            return Err(Failure::Refused(format!("{} is not running", cue.world().ledger.handle(host))));
        };
        let (sender, result) = mpsc::channel();
        std::thread::spawn(move || {
            // The step may have timed out by now.
            drop(sender.send(work()));
            outbox.post(Message::Answer);
        });
        let result = cue.wait_for(|_| result.try_recv().ok()).await;
        cue.world().bell.ring();
        Ok(result)
    }

    /// Sends SIGINT.
    pub fn interrupt(&mut self, host: HostId) {
        self.signal(host, Signal::INT);
        self.bell.ring();
    }

    /// A command that runs the product's executable.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear();
        command
    }

    /// The host's data directory.
    pub fn disk(&self, host: HostId) -> PathBuf {
        self.namespace.path(&format!("disk-{}", host.index()))
    }

    /// The host's data directory, which is made if it is not there.
    pub fn made_disk(&self, host: HostId) -> Result<PathBuf, String> {
        let disk = self.disk(host);
        std::fs::create_dir_all(&disk).map_err(|error| format!("cannot make a disk: {error}"))?;
        Ok(disk)
    }

    /// Carries out an action without waiting for its effect.
    pub(super) fn apply(&mut self, host: HostId, action: &HostAction) -> Done {
        action.check(self.hosts(), host)?;
        if matches!(action, HostAction::Stop) {
            self.signal(host, Signal::TERM);
            return Ok(());
        }
        if matches!(action, HostAction::Start) {
            *self.ledger.sim.disk_mut(host) = Default::default();
        }
        self.ledger.act(host, action)?;
        // First, so that a destroyed host's last packets are lost and a new agent finds its peers.
        self.disturb();
        match action {
            HostAction::Start => self.attempt(|driver| driver.spawn(host)),
            HostAction::Kill | HostAction::Destroy => {
                self.processes.remove(&host);
                R::on_exit(self, host);
            }
            HostAction::Pause => self.signal(host, Signal::STOP),
            HostAction::Resume => self.signal(host, Signal::CONT),
            HostAction::Wipe if self.disk(host).exists() => self.attempt(|driver| {
                std::fs::remove_dir_all(driver.disk(host)).map_err(|error| format!("cannot wipe a disk: {error}"))
            }),
            _ => {}
        }
        Ok(())
    }

    /// Brings the firewall and DNS into line with the ledger.
    pub(super) fn disturb(&mut self) {
        self.attempt(|driver| driver.namespace.set_rules(driver.firewall.rules(driver.ledger.sim.hosts())));
        self.attempt(|driver| driver.namespace.set_hosts_file(R::hosts_file(&driver.ledger)));
        self.revision += 1;
        self.last_change = self.now();
        self.bell.ring();
    }

    fn signal(&self, host: HostId, signal: Signal) {
        self.processes.get(&host).inspect(|process| process.signal(signal));
    }

    fn spawn(&mut self, host: HostId) -> Result<(), String> {
        let handle = self.ledger.handle(host).to_owned();
        let ip = self.hosts()[host].started_as.ip;
        if let Some(&other) = self.processes.keys().find(|&&other| self.hosts()[other].started_as.ip == ip) {
            let other = self.ledger.handle(other);
            return Err(format!(
                "{handle} cannot bind {ip} on loopback while {other}'s old process does; stop that first"
            ));
        }
        let mut command = self.command();
        if has_groups() {
            command.gid(firewall::group(host));
        }
        R::prepare(self, host, &self.logs.join(format!("{handle}.json")), &mut command)?;
        let outbox = Outbox::new(host, self.hosts()[host].boots, self.sender.clone(), Arc::clone(&self.bell));
        let process = Process::spawn(command, &self.logs.join(format!("{handle}.log")), R::sort_line, outbox.clone());
        self.processes.insert(host, process.map_err(|error| format!("cannot start {handle}: {error}"))?);
        R::watch(self, &outbox);
        Ok(())
    }
}
