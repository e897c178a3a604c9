//! The driver: real processes, on the wall clock.

mod hosts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use churnsim_engine::{
    Digest, Duration, Fault, FaultId, HostId, Hosts, Ip, Level, LogLine, PatternId, Rng, Share, Time,
};
use churnsim_scenario::{
    Done, Driver, Findings, Group, HostAction, Picks, Plan, RunError, System, Wake, Wanted, World,
};

use crate::firewall::Firewall;
use crate::namespace::Namespace;
use crate::process::{Bell, Letter, Message, Process};
use crate::{Cue, Line, RealSystem};

/// The run's thread wakes at least this often, to see how late it is.
const PULSE: Duration = Duration::millis(250);
/// Agents that are held up for as long as a gossip probe waits begin to suspect each other.
const MAX_LATENESS: Duration = Duration::secs(1);

const LEVELS: [(&str, Level); 4] =
    [("[INFO]", Level::Info), ("[WARN]", Level::Warn), ("[ERROR]", Level::Error), ("[ERR]", Level::Error)];

/// Ends a run whose outcome would say more of the machine than of the product.
fn too_busy(sign: &str) -> RunError {
    RunError::Limit(format!("the machine is too busy for a true result: {sign}; lower --jobs"))
}

pub struct RealDriver<R: RealSystem> {
    /// The books of the hosts: names, addresses, IDs, power, config and DNS. It is a simulation in which no event
    /// ever runs, so hosts get the same identities as in a simulated run.
    pub ledger: World<R::System>,
    pub system: R,
    /// When the processes last changed in a way that keeps them from being settled.
    pub last_change: Time,
    processes: BTreeMap<HostId, Process<R::News>>,
    /// Each host's last line of output, which says why it exited.
    last_lines: BTreeMap<HostId, String>,
    firewall: Firewall,
    namespace: Namespace,
    binary: PathBuf,
    logs: PathBuf,
    bell: Arc<Bell>,
    sender: mpsc::Sender<Letter<R::News>>,
    inbox: mpsc::Receiver<Letter<R::News>>,
    started: Instant,
    revision: u64,
    /// The texts that the logs are watched for, from time 0.
    patterns: Option<Vec<String>>,
    matches: BTreeSet<(PatternId, HostId)>,
    lines: Vec<LogLine>,
    /// What has gone wrong with the machinery, and ends the run.
    trouble: Option<String>,
}

impl<R: RealSystem> RealDriver<R> {
    pub(crate) fn new(plan: &Plan<R::System>, seed: u64, binary: &Path, logs: &Path, namespace: Namespace) -> Self {
        let (sender, inbox) = mpsc::channel();
        Self {
            ledger: R::ledger(plan, seed),
            system: R::new(plan),
            last_change: Time::ZERO,
            processes: BTreeMap::new(),
            last_lines: BTreeMap::new(),
            firewall: Firewall::default(),
            namespace,
            binary: binary.to_owned(),
            logs: logs.to_owned(),
            bell: Arc::default(),
            sender,
            inbox,
            #[allow(clippy::disallowed_methods, reason = "real processes live on the wall clock")]
            started: Instant::now(),
            revision: 0,
            patterns: None,
            matches: BTreeSet::new(),
            lines: Vec::new(),
            trouble: None,
        }
    }

    /// Does something on this machine. If that fails, the run ends in an error.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), String>) {
        if let Err(why) = work(self) {
            self.trouble.get_or_insert(why);
        }
    }

    /// Takes in one message, and says whether a step or a condition could tell.
    fn read(&mut self, Letter { host, boot, message }: Letter<R::News>) -> bool {
        let is_current = self.processes.get(&host).is_some_and(|process| process.outbox.boot == boot);
        match message {
            Message::Line(line) => self.read_line(host, &line),
            Message::Answer => true,
            Message::News(news) => is_current && R::on_news(self, host, news),
            Message::Exit => is_current && self.apply(host, &HostAction::Kill).is_ok(),
        }
    }

    fn read_line(&mut self, host: HostId, line: &str) -> bool {
        if !line.trim().is_empty() {
            self.last_lines.insert(host, line.trim().to_owned());
        }
        if let Some(process) = self.processes.get_mut(&host) {
            process.is_stopping |= R::sort_line(line) == Line::Stopping;
        }
        let is_news = R::on_line(self, host, line);
        let Some(patterns) = &self.patterns else { return is_news };
        let matched = self.matches.len();
        let found = patterns.iter().enumerate().filter(|(_, pattern)| line.contains(*pattern));
        self.matches.extend(found.map(|(index, _)| (PatternId(index), host)));
        if let Some((level, text)) = LEVELS.iter().find_map(|(mark, level)| Some((*level, line.split_once(mark)?.1))) {
            self.lines.push(LogLine { at: self.now(), host, level, text: text.trim().to_owned() });
        }
        is_news || matched != self.matches.len()
    }
}

impl<R: RealSystem> Driver<R::System> for RealDriver<R> {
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
            self.ledger.sim.skip(self.now() - self.ledger.now());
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
        self.patterns = Some(patterns.to_vec());
        R::System::MONITORING.begin(&mut self.ledger);
        self.firewall.loss = loss;
        self.attempt(|driver| driver.namespace.set_rules(driver.firewall.rules(driver.ledger.sim.hosts())));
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
        self.ledger.select(group, rng)
    }

    async fn boot(cue: &Cue<'_, R>) -> Done {
        R::boot(cue).await
    }

    async fn act(cue: &Cue<'_, R>, host: HostId, action: &HostAction) -> Done {
        hosts::act(cue, host, action).await
    }

    async fn perform(cue: &Cue<'_, R>, verb: &<R::System as System>::Verb) -> Done<Vec<HostId>> {
        R::perform(cue, verb).await
    }

    async fn follow_up(cue: &Cue<'_, R>) {
        R::follow_up(cue).await;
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

    fn holds(&self, condition: &<R::System as System>::Condition, picks: &Picks) -> bool {
        self.ledger.holds(condition, picks)
    }

    fn inspect(&self, invariant: usize, findings: &mut Findings) {
        self.ledger.inspect(invariant, findings);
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
