//! The event loop, and the controls of whoever runs it.

use std::fmt;

use crate::alarm::Setting;
use crate::environment::{Boot, Environment, Event};
use crate::network::Hop;
use crate::stream::Arrival;
use crate::{
    Context, Digest, Dns, Duration, HostId, HostLog, Hosts, Ip, Log, Network, Power, Process, Protocol, Rng,
    SocketAddr, Stream, StreamError, Tick, Time,
};

const MAX_EVENTS_AT_ONE_INSTANT: u64 = 1_000_000;
/// About as many small datagrams as a default socket buffer holds.
const MAX_BUFFERED_DATAGRAMS: usize = 256;

/// A bound that a run has hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The bound of [`Sim::set_max_events`].
    Events(u64),
    /// Time has stopped moving.
    EventsAtOneInstant,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Events(max) => write!(f, "the run passed the limit of {max} events (--max-events)"),
            Self::EventsAtOneInstant => {
                write!(f, "the run passed the limit of {MAX_EVENTS_AT_ONE_INSTANT} events at one instant")
            }
        }
    }
}

impl std::error::Error for Limit {}

struct Running<P: Process> {
    process: P,
    rng: Rng,
}

struct Slot<P: Process> {
    running: Option<Running<P>>,
    /// The disk while no process has it.
    disk: P::Disk,
    /// What arrived while the process was paused.
    buffered: Vec<Event<P>>,
    buffered_datagrams: usize,
}

/// One run: hosts, their processes, and the network between them.
///
/// Call [`Sim::run_until`] to let time pass, and the other methods between such calls.
pub struct Sim<P: Process> {
    seed: u64,
    slots: Vec<Slot<P>>,
    env: Environment<P>,
    digest: Digest,
    events: u64,
    max_events: u64,
    /// The event count at which the limits are next checked, and the time of the last check.
    checkpoint: (u64, Tick),
    disturbances: u64,
}

impl<P: Process> Sim<P> {
    /// A run without hosts, on a sound network.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            slots: Vec::new(),
            env: Environment::new(seed),
            digest: Digest::default(),
            events: 0,
            max_events: u64::MAX,
            checkpoint: (0, Tick::NEVER),
            disturbances: 0,
        }
    }

    /// The seed of the run.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The calendar time.
    pub fn now(&self) -> Time {
        self.env.now()
    }

    /// The time on the clock that drives timers.
    pub fn tick(&self) -> crate::Tick {
        self.env.queue.now()
    }

    /// How many events have been handled.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// A fingerprint of the time and place of every event so far.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// A count that rises whenever a process starts, ends, pauses or resumes, or an address or the network changes.
    pub fn disturbances(&self) -> u64 {
        self.disturbances
    }

    /// Bounds the number of events in the run.
    pub fn set_max_events(&mut self, max: u64) {
        self.max_events = max;
        self.checkpoint.0 = self.checkpoint.0.min(max);
    }

    /// The hosts.
    pub fn hosts(&self) -> &Hosts {
        &self.env.hosts
    }

    /// The hosts, to change a name or an ID.
    pub fn hosts_mut(&mut self) -> &mut Hosts {
        &mut self.env.hosts
    }

    /// The network.
    pub fn network(&self) -> &Network {
        &self.env.network
    }

    /// The network, to change.
    pub fn network_mut(&mut self) -> &mut Network {
        self.disturbances += 1;
        &mut self.env.network
    }

    /// The DNS.
    pub fn dns(&self) -> &Dns {
        &self.env.dns
    }

    /// The DNS, to change.
    pub fn dns_mut(&mut self) -> &mut Dns {
        self.disturbances += 1;
        &mut self.env.dns
    }

    /// The log.
    pub fn log(&self) -> &Log {
        &self.env.log
    }

    /// The log, to record or watch.
    pub fn log_mut(&mut self) -> &mut Log {
        &mut self.env.log
    }

    /// Moves the reports made since the last call to the end of `into`.
    pub fn take_reports(&mut self, into: &mut Vec<(HostId, P::Report)>) {
        into.append(&mut self.env.reports);
    }

    /// The host's process, running or paused.
    pub fn process(&self, host: HostId) -> Option<&P> {
        self.slots[host.index()].running.as_ref().map(|running| &running.process)
    }

    /// The host's process, running or paused, to change from outside.
    pub fn process_mut(&mut self, host: HostId) -> Option<&mut P> {
        self.slots[host.index()].running.as_mut().map(|running| &mut running.process)
    }

    /// The host's process, unless it is paused.
    pub fn running(&self, host: HostId) -> Option<&P> {
        self.process(host).filter(|_| self.env.hosts[host].power == Power::Running)
    }

    /// The running process that would answer if the process on `from` sent to that address now.
    pub fn answerer(&self, from: HostId, to: SocketAddr, protocol: Protocol) -> Option<(HostId, &P)> {
        let host = self.reached(from, to, protocol)?;
        Some((host, self.running(host).filter(|process| process.listens(to.port))?))
    }

    /// The host that the network would join to `from` at that address now, whatever runs there.
    #[inline]
    pub fn reached(&self, from: HostId, to: SocketAddr, protocol: Protocol) -> Option<HostId> {
        let hosts = &self.env.hosts;
        let host = hosts.holder(to.ip).filter(|&host| hosts[from].is_bound() && hosts[host].is_bound())?;
        self.env.network.answers(from, host, protocol, to.port).then_some(host)
    }

    /// Whether stream data that was lost on the way would get through if it were sent again now.
    pub fn has_late_data(&self) -> bool {
        self.env.has_late_data()
    }

    /// A copy of the host's disk as it is now.
    pub fn disk(&self, host: HostId) -> P::Disk {
        self.process(host).map_or_else(|| self.slots[host.index()].disk.clone(), |process| process.disk(self.now()))
    }

    /// The disk of a host without a process, to change.
    pub fn disk_mut(&mut self, host: HostId) -> &mut P::Disk {
        assert!(self.process(host).is_none(), "the disk is in use");
        &mut self.slots[host.index()].disk
    }

    /// Adds a stopped host with an empty disk, a fresh address and ID, and its handle for a name.
    pub fn add_host(&mut self, handle: &str) -> HostId {
        self.slots.push(Slot { running: None, disk: P::Disk::default(), buffered: Vec::new(), buffered_datagrams: 0 });
        self.env.hosts.add(handle)
    }

    /// Starts a process on a stopped host. `build` gets the disk.
    pub fn start(&mut self, host: HostId, build: impl FnOnce(&mut Context<P>, P::Disk) -> P) {
        let now = self.now();
        let record = self.env.hosts.get_mut(host);
        assert_eq!(record.power, Power::Stopped, "only a stopped host can start");
        (record.started_as, record.started_at, record.boots) = (record.identity, now, record.boots + 1);
        self.set_power(host, Power::Running);
        let boot = self.env.boot_of(host);
        let mut rng = Rng::new(self.seed, "process", [self.env.hosts.stream_key(host), boot.number.into()]);
        let slot = &mut self.slots[host.index()];
        let disk = std::mem::take(&mut slot.disk);
        let process = build(&mut Context { env: &mut self.env, boot, rng: &mut rng }, disk);
        slot.running = Some(Running { process, rng });
        self.finish_handler(host);
    }

    /// Ends the host's process at once, if it has one. The host closes its connections.
    pub fn kill(&mut self, host: HostId) {
        let slot = &mut self.slots[host.index()];
        let Some(running) = slot.running.take() else { return };
        slot.disk = running.process.disk(self.env.now());
        slot.buffered.retain(|event| matches!(event, Event::Segment(_)));
        self.set_power(host, Power::Stopped);
        self.env.close_all(self.env.boot_of(host));
    }

    /// Freezes the host's process, if it is running.
    pub fn pause(&mut self, host: HostId) {
        if self.env.hosts[host].power == Power::Running {
            self.set_power(host, Power::Paused);
        }
    }

    /// Lets a paused process go on, beginning with the timers and input that it missed.
    pub fn resume(&mut self, host: HostId) {
        if self.env.hosts[host].power == Power::Paused {
            self.set_power(host, Power::Running);
        }
    }

    /// Removes the host without a word to its peers.
    pub fn destroy(&mut self, host: HostId) {
        if self.env.hosts[host].power != Power::Destroyed {
            self.env.hosts.release_ip(host);
            self.env.hosts.get_mut(host).power = Power::Destroyed;
            self.kill(host);
            self.set_power(host, Power::Destroyed);
        }
    }

    /// Brings a destroyed host back, stopped, with its disk and at a fresh address.
    pub fn revive(&mut self, host: HostId) {
        let hosts = &mut self.env.hosts;
        if hosts[host].power == Power::Destroyed {
            let ip = hosts.fresh_ip();
            hosts.take_ip(host, ip);
            hosts.get_mut(host).power = Power::Stopped;
            self.disturbances += 1;
        }
    }

    /// Moves the host to a given address or a fresh one. Its process stays bound to the old one, and is cut off.
    ///
    /// # Errors
    /// Returns the other host that holds the address.
    pub fn change_ip(&mut self, host: HostId, to: Option<Ip>) -> Result<(), HostId> {
        let hosts = &mut self.env.hosts;
        let ip = to.unwrap_or_else(|| hosts.fresh_ip());
        if let Some(holder) = hosts.holder(ip) {
            return if holder == host { Ok(()) } else { Err(holder) };
        }
        hosts.release_ip(host);
        hosts.take_ip(host, ip);
        self.disturbances += 1;
        Ok(())
    }

    /// Gives each of two hosts the other's address.
    pub fn swap_ips(&mut self, pair: [HostId; 2]) {
        let hosts = &mut self.env.hosts;
        let ips = pair.map(|host| hosts[host].identity.ip);
        pair.into_iter().for_each(|host| hosts.release_ip(host));
        hosts.take_ip(pair[0], ips[1]);
        hosts.take_ip(pair[1], ips[0]);
        self.disturbances += 1;
    }

    /// Calls into the host's process as a local command would. Returns `None` unless it is running.
    pub fn invoke<T>(&mut self, host: HostId, call: impl FnOnce(&mut P, &mut Context<P>) -> T) -> Option<T> {
        self.running(host)?;
        self.handle(host, call)
    }

    /// Sets a timer for the host's present process, if it has one.
    pub fn set_timer(&mut self, host: HostId, after: Duration, timer: P::Timer) {
        self.env.schedule(after, Event::Timer(self.env.boot_of(host), timer));
    }

    /// Has a report about the host made after that long, whatever becomes of its process. This is the timer of what
    /// surrounds processes, such as a supervisor.
    pub fn remind(&mut self, host: HostId, after: Duration, report: P::Report) {
        self.env.schedule(after, Event::Reminder(host, report));
    }

    /// The host's log, for [`log!`](crate::log) from outside its process.
    pub fn log_of(&mut self, host: HostId) -> HostLog<'_> {
        self.env.log_of(host)
    }

    /// [`Context::reach`], from outside a process.
    pub fn reach(&mut self, branch: impl Into<crate::BranchId>) {
        self.env.reach(branch.into());
    }

    /// The branches that have been reached. They are noted only while this is `Some`.
    pub fn coverage_mut(&mut self) -> &mut Option<crate::Coverage> {
        &mut self.env.coverage
    }

    /// Moves the calendar on without running anything: every timer and packet is put off by as much. This is sound
    /// only if running would have changed nothing.
    pub fn skip(&mut self, idle: Duration) {
        self.env.skipped += idle;
    }

    /// Handles events up to and including `until`. It returns early, with `true`, after an event in which a process
    /// reported, exited or first logged a watched text.
    pub fn run_until(&mut self, until: Time) -> Result<bool, Limit> {
        let limit = self.env.queue.now() + (until - self.now());
        while !self.env.interrupted {
            if self.events >= self.checkpoint.0 {
                self.check_limits()?;
            }
            let Some(event) = self.env.queue.pop_until(limit) else { return Ok(false) };
            self.events += 1;
            self.dispatch(event);
        }
        self.env.interrupted = false;
        Ok(true)
    }

    #[cold]
    fn check_limits(&mut self) -> Result<(), Limit> {
        let now = self.env.queue.now();
        if self.events >= self.max_events {
            return Err(Limit::Events(self.max_events));
        }
        if now == self.checkpoint.1 {
            return Err(Limit::EventsAtOneInstant);
        }
        self.checkpoint = ((self.events + MAX_EVENTS_AT_ONE_INSTANT).min(self.max_events), now);
        Ok(())
    }

    /// The common kinds are taken apart here and the rest out of line, so that no whole event is copied.
    #[inline(always)]
    fn dispatch(&mut self, event: Event<P>) {
        match event {
            Event::Timer(boot, timer) => self.fire(boot, timer),
            Event::Alarm(boot, setting, timer) => self.ring(boot, setting, timer),
            Event::Datagram { sender, from, to, message } => self.receive(sender, from, to, message),
            Event::Segment(stream) => self.deliver(stream),
            Event::Closed(boot, stream, error) => self.close(boot, stream, error),
            Event::Reminder(host, report) => {
                self.note_event(host);
                self.env.reports.push((host, report));
                self.env.interrupted = true;
            }
        }
    }

    #[inline(always)]
    fn fire(&mut self, boot: Boot, timer: P::Timer) {
        match self.env.hosts[boot.host].power {
            _ if !self.env.is_alive(boot) => {}
            Power::Paused => self.slots[boot.host.index()].buffered.push(Event::Timer(boot, timer)),
            _ => drop(self.handle(boot.host, |process, cx| process.on_timer(cx, timer))),
        }
    }

    #[inline(always)]
    fn ring(&mut self, boot: Boot, setting: Setting, timer: P::Timer) {
        match self.env.hosts[boot.host].power {
            _ if !self.env.is_alive(boot) => {}
            Power::Paused => self.slots[boot.host.index()].buffered.push(Event::Alarm(boot, setting, timer)),
            _ if !self.env.alarms.is_latest(setting) => self.note_event(boot.host),
            _ => drop(self.handle(boot.host, |process, cx| process.on_timer(cx, timer))),
        }
    }

    fn close(&mut self, boot: Boot, stream: Stream, error: StreamError) {
        match self.env.hosts[boot.host].power {
            _ if !self.env.is_alive(boot) => {}
            Power::Paused => self.slots[boot.host.index()].buffered.push(Event::Closed(boot, stream, error)),
            _ => drop(self.handle(boot.host, |process, cx| process.on_closed(cx, stream, error))),
        }
    }

    #[inline(always)]
    fn receive(&mut self, sender: HostId, from: Ip, to: SocketAddr, message: P::Message) {
        let env = &mut self.env;
        let Some(host) = env.hosts.holder(to.ip).filter(|&host| env.hosts[host].is_bound()) else { return };
        if env.network.has_faults()
            && env.network.drops(Hop { from: sender, to: host, protocol: Protocol::Udp, port: Some(to.port) })
        {
            return;
        }
        let slot = &mut self.slots[host.index()];
        if env.hosts[host].power != Power::Paused {
            self.handle(host, |process, cx| process.on_datagram(cx, from, message));
        } else if slot.buffered_datagrams < MAX_BUFFERED_DATAGRAMS {
            slot.buffered_datagrams += 1;
            // It has crossed the network already, so no later fault may touch it.
            slot.buffered.push(Event::Datagram { sender: host, from, to, message });
        }
    }

    fn deliver(&mut self, stream: Stream) {
        let slots = &self.slots;
        let listens =
            |host: HostId, port| slots[host.index()].running.as_ref().is_some_and(|r| r.process.listens(port));
        match self.env.deliver(stream, listens) {
            Arrival::Nothing => {}
            Arrival::Buffered(host) => self.slots[host.index()].buffered.push(Event::Segment(stream)),
            Arrival::Message(host, stream, message) => {
                self.handle(host, |process, cx| process.on_stream(cx, stream, message));
            }
        }
    }

    #[inline(always)]
    fn handle<T>(&mut self, host: HostId, handler: impl FnOnce(&mut P, &mut Context<P>) -> T) -> Option<T> {
        self.note_event(host);
        let Running { process, rng } = self.slots[host.index()].running.as_mut()?;
        let boot = self.env.boot_of(host);
        let result = handler(process, &mut Context { env: &mut self.env, boot, rng });
        self.finish_handler(host);
        Some(result)
    }

    #[inline]
    fn note_event(&mut self, host: HostId) {
        self.digest = self.digest.with(self.env.now().0 ^ u64::from(host.0) << 48);
    }

    #[inline]
    fn finish_handler(&mut self, host: HostId) {
        if self.env.exiting {
            self.env.exiting = false;
            self.kill(host);
        }
    }

    fn set_power(&mut self, host: HostId, power: Power) {
        let record = self.env.hosts.get_mut(host);
        if record.power != Power::Destroyed {
            record.power = power;
        }
        self.disturbances += 1;
        let slot = &mut self.slots[host.index()];
        slot.buffered_datagrams = 0;
        for event in slot.buffered.drain(..) {
            self.env.schedule(Duration::ZERO, event);
        }
    }
}
