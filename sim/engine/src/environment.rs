//! Everything in a simulation except the processes, so that a process can be lent all of it.

use crate::alarm::{AlarmTable, Setting};
use crate::stream::Connections;
use crate::{
    BranchId, Coverage, Dns, Duration, HostId, Hosts, Ip, Log, Network, Process, Queue, SocketAddr, Stream,
    StreamError, Tick, Time,
};

/// One process in the life of a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Boot {
    pub host: HostId,
    pub number: u32,
}

/// A whole word for the tag keeps the fields aligned, so that moving one does not stall on a partial store.
#[repr(u64)]
pub(crate) enum Event<P: Process> {
    Timer(Boot, P::Timer),
    Alarm(Boot, Setting, P::Timer),
    Datagram {
        sender: HostId,
        from: Ip,
        to: SocketAddr,
        message: P::Message,
    },
    /// The oldest segment that this end of a stream has sent is due at the other end.
    Segment(Stream),
    Closed(Boot, Stream, StreamError),
    Reminder(HostId, P::Report),
}

pub(crate) struct Environment<P: Process> {
    pub queue: Queue<Event<P>>,
    pub alarms: AlarmTable,
    pub skipped: Duration,
    pub hosts: Hosts,
    pub network: Network,
    pub dns: Dns,
    pub connections: Connections<P::Message>,
    pub log: Log,
    /// `None` unless somebody wants it.
    pub coverage: Option<Coverage>,
    pub reports: Vec<(HostId, P::Report)>,
    /// Set when the event in hand did something that the caller of `run_until` must see.
    pub interrupted: bool,
    /// Set when the process in hand has asked to exit.
    pub exiting: bool,
    /// When the last packet that a fault has delayed arrives. That can be long after the fault has ended.
    pub last_delayed_arrival: Tick,
}

impl<P: Process> Environment<P> {
    pub fn new(seed: u64) -> Self {
        Self {
            queue: Queue::default(),
            alarms: AlarmTable::default(),
            skipped: Duration::ZERO,
            hosts: Hosts::default(),
            network: Network::new(seed),
            dns: Dns::default(),
            connections: Connections::default(),
            log: Log::default(),
            coverage: None,
            reports: Vec::new(),
            interrupted: false,
            exiting: false,
            last_delayed_arrival: Tick::ZERO,
        }
    }

    #[inline]
    pub fn now(&self) -> Time {
        Time(self.queue.now().0) + self.skipped
    }

    #[inline(always)]
    pub fn schedule(&mut self, after: Duration, event: Event<P>) {
        self.queue.push(self.queue.now() + after, event);
    }

    #[inline]
    pub fn log_of(&mut self, host: HostId) -> crate::HostLog<'_> {
        crate::HostLog { at: self.now(), host, hosts: &self.hosts, log: &mut self.log }
    }

    #[inline]
    pub fn reach(&mut self, branch: BranchId) {
        if let Some(coverage) = &mut self.coverage {
            coverage.insert(branch);
        }
    }

    #[inline]
    pub fn is_alive(&self, boot: Boot) -> bool {
        let host = &self.hosts[boot.host];
        host.boots == boot.number && host.has_process()
    }

    #[inline]
    pub fn boot_of(&self, host: HostId) -> Boot {
        Boot { host, number: self.hosts[host].boots }
    }
}
