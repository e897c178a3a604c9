//! A pod's container: its start, its probes, its end and the crash loop.

use churnsim_engine::{Duration, DurationRange, Fact, HostId, Key, Share, Time, fact, log};
use churnsim_scenario::Change;

use super::{Event, Serial};
use crate::branch::Branch;
use crate::facts;
use crate::site::{Program, Site};

const FIRST_BACK_OFF: Duration = Duration::secs(10);
const LONGEST_BACK_OFF: Duration = Duration::secs(300);
const BACK_OFF_RESET: Duration = Duration::mins(10);
/// The kubelet sees an exit at its next relist.
const NOTICE: DurationRange = DurationRange::new(Duration::millis(200), Duration::millis(1200));
const SHUTDOWN: DurationRange = DurationRange::new(Duration::millis(500), Duration::secs(3));
const MOUNT_RETRY: Duration = Duration::secs(30);

/// How a process ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Clean,
    /// Start-up failed with an exception of this code.
    Failed(u16),
    Killed,
}

pub struct Container {
    pub serial: Serial,
    /// Probes run all the time. They are events only until one passes.
    is_probed: bool,
    has_answered: bool,
    failing_since: Option<Time>,
    ends_at: Option<Time>,
}

impl Container {
    pub fn waiting(serial: Serial) -> Self {
        Self { serial, is_probed: false, has_answered: false, failing_since: None, ends_at: None }
    }
}

impl Site<'_> {
    pub(super) fn start_container(&mut self, host: HostId) {
        if self.slot(host).pod.as_ref().is_some_and(|pod| pod.mounted.is_none()) {
            self.sync(host);
        }
        let Some(pod) = self.slot(host).pod.as_mut().filter(|pod| !pod.is_terminating) else { return };
        let serial = pod.container.serial;
        let template = pod.spec.pod;
        let Some(files) = pod.mounted.clone() else {
            self.sim.reach(Branch::LacksConfigMap);
            return self.remind(host, MOUNT_RETRY, Event::StartContainer(serial));
        };
        pod.container.is_probed = true;
        let delay = template.startup.map_or(Duration::ZERO, |probe| probe.delay).max(template.readiness.delay);
        let phase = self.rng(host).up_to(template.readiness.period);
        self.remind(host, delay + phase, Event::Probe(serial));
        self.sim.start(host, |_, ()| Program);
        self.start_server(host, files, template.version);
    }

    /// To be called when the server may have stopped answering.
    pub fn expect_probe(&mut self, host: HostId) {
        let Some(pod) = self.slot(host).pod.as_mut().filter(|pod| !pod.container.is_probed) else { return };
        pod.container.is_probed = true;
        let serial = pod.container.serial;
        let period = pod.spec.pod.readiness.period;
        let phase = self.rng(host).up_to(period);
        self.remind(host, phase, Event::Probe(serial));
    }

    pub(super) fn probe(&mut self, host: HostId) {
        let now = self.now();
        let started = self.sim.hosts()[host].started_at;
        let answers = self.look().serving(host).is_some();
        let Some(pod) = &mut self.slot(host).pod else { return };
        let template = pod.spec.pod;
        let container = &mut pod.container;
        container.has_answered |= answers;
        container.is_probed = !answers;
        container.failing_since = (!answers).then(|| container.failing_since.unwrap_or(now));
        let serial = container.serial;
        let failing_since = container.failing_since;
        let fatal = template.startup.filter(|_| !container.has_answered).unwrap_or(template.liveness);
        let passes = failing_since.is_none_or(|since| pod.passes_probe && now - since < template.readiness.patience());
        if std::mem::replace(&mut pod.passes_probe, passes) != passes {
            log!(self.sim.log_of(host), Info, "kubelet: Readiness probe {}", if passes { "passes" } else { "failed" });
            self.control(host);
        }
        match failing_since {
            Some(since) if now >= since.max(started + fatal.delay) + fatal.patience() => {
                log!(
                    self.sim.log_of(host),
                    Warn,
                    "kubelet: Container clickhouse failed liveness probe, will be restarted"
                );
                self.sim.reach(Branch::FailsLiveness);
                self.terminate_container(host);
            }
            Some(_) => self.remind(host, template.readiness.period, Event::Probe(serial)),
            None => {}
        }
    }

    /// SIGTERM, and SIGKILL after the grace period. Returns the time until the process has ended.
    pub fn terminate_container(&mut self, host: HostId) -> Duration {
        let now = self.now();
        let is_paused = self.sim.running(host).is_none();
        let slot = self.slot(host);
        let (Some(pod), Some(server)) = (&mut slot.pod, &mut slot.server) else { return Duration::ZERO };
        if let Some(end) = pod.container.ends_at {
            return end - now;
        }
        server.is_listening = false;
        let needed = slot.rng.within(SHUTDOWN) + slot.slow_termination;
        let grace = pod.spec.pod.grace_period;
        let (after, exit) = if is_paused || needed > grace { (grace, Exit::Killed) } else { (needed, Exit::Clean) };
        pod.container.ends_at = Some(now + after);
        let serial = pod.container.serial;
        if exit == Exit::Killed {
            self.sim.reach(Branch::KillsContainer);
        }
        self.remind(host, after, Event::EndContainer(serial, exit));
        fact!(self.sim.log_of(host), {
            let causes = [Key::steps_on(host), Key::shared(facts::PASS)];
            Fact::notable("shuts down").writes([Key::kept(host, facts::SERVICE)]).reads(causes)
        });
        self.expect_probe(host);
        self.mark(Change::Major);
        after
    }

    pub fn end_container(&mut self, host: HostId, exit: Exit) {
        self.end_server(host, exit);
        self.sim.kill(host);
        let ran = self.now() - self.sim.hosts()[host].started_at;
        let slot = self.slot(host);
        let serial = slot.next_serial();
        let Some(pod) = &mut slot.pod else { return };
        (pod.container, pod.passes_probe) = (Container::waiting(serial), false);
        let is_terminating = pod.is_terminating;
        let back_off = if ran >= BACK_OFF_RESET { Duration::ZERO } else { pod.back_off };
        pod.back_off = (back_off * 2).clamp(FIRST_BACK_OFF, LONGEST_BACK_OFF);
        pod.restarts += u32::from(!is_terminating);
        // The exit sets off a sync of the pod's volumes, which races an immediate restart.
        let notice = slot.rng.within(NOTICE);
        let is_synced_first = slot.rng.chance(Share::of(1, 2));
        let code = match exit {
            Exit::Clean => 0,
            Exit::Failed(code) => code % 256,
            Exit::Killed => 137,
        };
        log!(self.sim.log_of(host), Info, "kubelet: the container has ended with exit code {code}");
        if exit != Exit::Clean {
            let causes = || [Key::steps_on(host), Key::own(facts::CONFIG)];
            fact!(
                self.sim.log_of(host),
                Fact::notable(format!("exits with code {code}"))
                    .writes([Key::kept(host, facts::SERVICE)])
                    .reads(causes())
            );
        }
        if is_terminating {
            return;
        }
        if back_off > Duration::ZERO {
            self.sim.reach(Branch::BacksOff);
            log!(
                self.sim.log_of(host),
                Warn,
                "kubelet: CrashLoopBackOff: back-off {back_off} restarting failed container"
            );
        }
        if is_synced_first || back_off > Duration::ZERO {
            self.sync(host);
        }
        self.remind(host, notice + back_off, Event::StartContainer(serial));
    }
}

impl super::Pod {
    /// Whether its process has been told to end.
    pub fn is_ending(&self) -> bool {
        self.container.ends_at.is_some()
    }
}
