//! The driver: real processes, on the wall clock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use churnsim_engine::{Digest, Duration, Fault, FaultId, HostId, Hosts, Ip, LogLine, PatternId, Rng, Share, Time};
use churnsim_scenario::{
    Done, Driver, Findings, Group, HostAction, Options, Picks, Plan, RunError, System, Wake, Wanted,
};
use rustix::process::Signal;

use super::agent_config::{self, StandInKeys};
use super::firewall::{self, Firewall};
use super::invariants::Probes;
use super::lookout::{Bell, Lookout, Sight};
use super::namespace::{self, Namespace};
use super::process::{Letter, Outbox, Process};
use super::terms::Terms;
use super::{commands, invariants};
use crate::system::conditions::Condition;
use crate::system::flaps::Flaps;
use crate::system::verbs::Verb;
use crate::system::{Consul, World};
use crate::system::{aftermath, boot};

pub type Cue<'a> = churnsim_scenario::Cue<'a, Consul, Rig>;

/// The run's thread wakes at least this often, to see how late it is.
const PULSE: Duration = Duration::millis(250);
/// Agents that are held up for as long as a gossip probe waits begin to suspect each other.
const MAX_LATENESS: Duration = Duration::secs(1);

/// Ends a run whose outcome would say more of the machine than of Consul.
pub fn too_busy(sign: &str) -> RunError {
    RunError::Limit(format!("the machine is too busy for a true result: {sign}; lower --jobs"))
}

/// A process, running or paused, and what was last seen of it.
pub struct Agent {
    process: Process,
    _lookout: Lookout,
    pub outbox: Outbox,
    /// `None` until it first answers.
    pub sight: Option<Sight>,
    /// Whether it has said that it acts on a SIGTERM.
    pub is_stopping: bool,
    pub takes_requests: bool,
    /// Since when it has had the same live leader, and has handled its Serf events.
    pub led_since: Time,
    pub is_bootstrap_blocking: bool,
    /// Whether its last read found no leader, though it had one throughout.
    pub cannot_forward: bool,
}

pub struct Rig {
    /// The books of the hosts: names, addresses, IDs, power, config and DNS. It is a simulation whose clock never
    /// runs, so hosts get the same identities as in a simulated run. Nothing is read from its model agents.
    pub ledger: World,
    pub firewall: Firewall,
    pub agents: BTreeMap<HostId, Agent>,
    /// Each host's last line of output, which says why it exited.
    pub last_lines: BTreeMap<HostId, String>,
    /// The elections won since time 0, apart from the aftermath's own transfers.
    pub elections: u64,
    /// The server to which the aftermath is handing leadership.
    pub heir: Option<HostId>,
    pub flaps: Flaps,
    pub terms: Terms,
    namespace: Namespace,
    binary: PathBuf,
    logs: PathBuf,
    keys: StandInKeys,
    probes: Probes,
    bell: Arc<Bell>,
    sender: mpsc::Sender<Letter>,
    inbox: mpsc::Receiver<Letter>,
    started: Instant,
    revision: u64,
    pub last_change: Time,
    /// The texts that the logs are watched for, from time 0.
    pub patterns: Option<Vec<String>>,
    pub matches: BTreeSet<(PatternId, HostId)>,
    pub lines: Vec<LogLine>,
    /// What has gone wrong with the machinery, and ends the run.
    trouble: Option<String>,
}

impl Rig {
    pub fn new(plan: &Plan<Consul>, seed: u64, binary: &Path, logs: &Path, namespace: Namespace) -> Self {
        let (sender, inbox) = mpsc::channel();
        Self {
            ledger: World::new(plan, seed, &Options::default()),
            firewall: Firewall::default(),
            agents: BTreeMap::new(),
            last_lines: BTreeMap::new(),
            elections: 0,
            heir: None,
            flaps: Flaps::default(),
            terms: Terms::default(),
            namespace,
            binary: binary.to_owned(),
            logs: logs.to_owned(),
            keys: StandInKeys::default(),
            probes: Probes::of(plan),
            bell: Arc::default(),
            sender,
            inbox,
            #[allow(clippy::disallowed_methods, reason = "real processes live on the wall clock")]
            started: Instant::now(),
            revision: 0,
            last_change: Time::ZERO,
            patterns: None,
            matches: BTreeSet::new(),
            lines: Vec::new(),
            trouble: None,
        }
    }

    /// The host's data directory.
    pub fn disk(&self, host: HostId) -> PathBuf {
        self.namespace.path(&format!("disk-{}", host.index()))
    }

    /// Carries out an action without waiting for its effect.
    pub fn apply(&mut self, host: HostId, action: &HostAction) -> Done {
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
            HostAction::Start => self.attempt(|rig| rig.spawn(host)),
            HostAction::Kill | HostAction::Destroy => drop(self.agents.remove(&host)),
            HostAction::Pause => self.signal(host, Signal::STOP),
            HostAction::Resume => self.signal(host, Signal::CONT),
            HostAction::Wipe if self.disk(host).exists() => self.attempt(|rig| {
                std::fs::remove_dir_all(rig.disk(host)).map_err(|error| format!("cannot wipe a disk: {error}"))
            }),
            _ => {}
        }
        Ok(())
    }

    /// Does something on this machine. If that fails, the run ends in an error.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), String>) {
        if let Err(why) = work(self) {
            self.trouble.get_or_insert(why);
        }
    }

    /// Brings the firewall and DNS into line with the ledger.
    fn disturb(&mut self) {
        self.attempt(|rig| rig.namespace.set_rules(rig.firewall.rules(rig.ledger.sim.hosts())));
        self.attempt(|rig| rig.namespace.set_hosts_file(agent_config::hosts_file(&rig.ledger)));
        self.revision += 1;
        self.last_change = self.now();
        self.look_again();
    }

    pub fn look_again(&self) {
        self.bell.ring();
    }

    fn signal(&self, host: HostId, signal: Signal) {
        self.agents.get(&host).inspect(|agent| agent.process.signal(signal));
    }

    fn spawn(&mut self, host: HostId) -> Result<(), String> {
        let (handle, record) = (self.hosts().handle(host).to_owned(), self.hosts()[host].clone());
        let ip = record.started_as.ip;
        if let Some(&other) = self.agents.keys().find(|&&other| self.hosts()[other].started_as.ip == ip) {
            let other = self.hosts().handle(other);
            return Err(format!(
                "{handle} cannot bind {ip} on loopback while {other}'s old process does; stop that first"
            ));
        }
        let (config, disk) = (self.logs.join(format!("{handle}.json")), self.disk(host));
        if !disk.exists() {
            self.terms.begin_history(host);
        }
        namespace::write(&config, &format!("{:#}\n", agent_config::render(&self.ledger, host, &disk, &mut self.keys)))?;
        let outbox = Outbox { host, boot: record.boots, sender: self.sender.clone() };
        let (group, log) =
            (namespace::has_groups().then(|| firewall::group(host)), self.logs.join(format!("{handle}.log")));
        let process = Process::spawn(&self.binary, &config, group, &log, Arc::clone(&self.bell), outbox.clone())
            .map_err(|error| format!("cannot start {handle}: {error}"))?;
        let lookout = Lookout::post(host, self.ledger.state.fleet[host].role, ip, Arc::clone(&self.bell), &outbox);
        if self.probes.of_requests {
            lookout.probe(&outbox);
        }
        if self.probes.of_lookup && self.is_server(host) {
            lookout.probe_lookup(&outbox);
        }
        let agent = Agent {
            process,
            _lookout: lookout,
            outbox,
            sight: None,
            is_stopping: false,
            takes_requests: false,
            led_since: Time::NEVER,
            is_bootstrap_blocking: false,
            cannot_forward: false,
        };
        self.agents.insert(host, agent);
        Ok(())
    }
}

impl Driver<Consul> for Rig {
    fn now(&self) -> Time {
        Time::ZERO + Duration::micros(self.started.elapsed().as_micros() as u64)
    }

    fn advance(&mut self, until: Time, glance: Time) -> Result<Wake, RunError> {
        loop {
            if let Some(why) = self.trouble.take() {
                return Err(RunError::Limit(why));
            }
            let now = self.now();
            if now >= until.min(glance) {
                return Ok(if now >= until { Wake::Steps } else { Wake::Invariants });
            }
            let patience = (until.min(glance) - now).min(PULSE);
            let letter = self.inbox.recv_timeout(std::time::Duration::from_micros(patience.as_micros()));
            let lateness = self.now() - (now + patience);
            if lateness > MAX_LATENESS {
                return Err(too_busy(&format!("a timer was {lateness} late")));
            }
            if letter.is_ok_and(|letter| self.read(letter)) {
                self.revision += 1;
                return Ok(Wake::Steps);
            }
        }
    }

    fn revision(&self) -> u64 {
        self.revision
    }

    fn last_change(&self) -> Time {
        self.last_change
    }

    fn begin(&mut self, loss: Share, patterns: &[String]) {
        (self.patterns, self.flaps, self.elections) = (Some(patterns.to_vec()), Flaps::default(), 0);
        self.firewall.loss = loss;
        self.attempt(|rig| rig.namespace.set_rules(rig.firewall.rules(rig.ledger.sim.hosts())));
    }

    /// A real run has no events to count, and cannot be repeated.
    fn progress(&self) -> (Digest, u64) {
        (Digest::default(), 0)
    }

    fn hosts(&self) -> &Hosts {
        self.ledger.sim.hosts()
    }

    fn exists(&self, host: HostId) -> bool {
        self.ledger.exists(host)
    }

    fn select(&self, group: Group, rng: &mut Rng) -> Vec<HostId> {
        self.members_of(self.ledger.system.groups[group.0].1, rng)
    }

    async fn boot(cue: &Cue<'_>) -> Done {
        boot::boot(cue).await
    }

    async fn act(cue: &Cue<'_>, host: HostId, action: &HostAction) -> Done {
        commands::act(cue, host, action).await
    }

    async fn perform(cue: &Cue<'_>, verb: &Verb) -> Done<Vec<HostId>> {
        commands::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_>) {
        aftermath::follow_up(cue).await;
    }

    fn add_fault(&mut self, fault: Fault) -> FaultId {
        let id = self.ledger.add_fault(fault.clone());
        self.firewall.faults.push((id, fault));
        self.disturb();
        id
    }

    fn end_fault(&mut self, fault: Option<FaultId>) {
        self.ledger.end_fault(fault);
        self.firewall.faults.retain(|(id, _)| fault.is_some_and(|ended| ended != *id));
        self.disturb();
    }

    fn end_loss(&mut self) {
        if std::mem::take(&mut self.firewall.loss) != Share::NONE {
            self.disturb();
        }
    }

    fn set_dns(&mut self, name: &str, addresses: Vec<Ip>) {
        self.ledger.set_dns(name, addresses);
        self.disturb();
    }

    fn holds(&self, condition: &Condition, picks: &Picks) -> bool {
        self.meets(condition, picks)
    }

    fn inspect(&self, invariant: usize, findings: &mut Findings) {
        invariants::check(self, Consul::INVARIANTS[invariant].name, findings);
    }

    fn service(&self, _: &mut Findings) -> Option<churnsim_scenario::Service> {
        None
    }

    fn is_cut_off(&self, host: HostId) -> bool {
        self.ledger.is_cut_off(host)
    }

    /// The long timers take days, so the aftermath does not wait for them.
    fn long_timers_end(&self) -> Option<Time> {
        None
    }

    /// `expr` is refused, and nothing else asks.
    fn describe(&self, _: HostId, _: Wanted) -> serde_json::Map<String, serde_json::Value> {
        serde_json::Map::new()
    }

    fn has_logged(&self, pattern: PatternId, host: HostId) -> bool {
        self.matches.contains(&(pattern, host))
    }

    fn take_log(&mut self) -> Vec<LogLine> {
        std::mem::take(&mut self.lines)
    }
}
