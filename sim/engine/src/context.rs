//! A process's only way to the outside.

use crate::environment::{Boot, Environment, Event};
use crate::network::Hop;
use crate::{
    Alarm, Duration, Identity, Ip, Level, LogLine, Name, Process, Protocol, Rng, SocketAddr, Stream, Tick, Time,
};

/// The clock, network, log and randomness of one process, lent to it for one handler.
pub struct Context<'a, P: Process> {
    pub(crate) env: &'a mut Environment<P>,
    pub(crate) boot: Boot,
    pub(crate) rng: &'a mut Rng,
}

impl<P: Process> Context<'_, P> {
    /// The calendar time.
    #[inline]
    pub fn now(&self) -> Time {
        self.env.now()
    }

    /// The time on the clock that drives timers.
    #[inline]
    pub fn tick(&self) -> Tick {
        self.env.queue.now()
    }

    /// This process's own random stream.
    #[inline]
    pub fn rng(&mut self) -> &mut Rng {
        self.rng
    }

    /// The name, address and node ID with which this process started.
    pub fn identity(&self) -> Identity {
        let host = &self.env.hosts[self.boot.host];
        host.started_as
    }

    /// The address to which this process is bound.
    #[inline]
    pub fn ip(&self) -> Ip {
        self.identity().ip
    }

    /// The text of a name.
    pub fn text(&self, name: Name) -> &str {
        self.env.hosts.text(name)
    }

    /// The name with that text.
    pub fn intern(&mut self, text: &str) -> Name {
        self.env.hosts.intern(text)
    }

    /// Looks up a DNS name or reads an IP literal.
    pub fn resolve(&self, name: &str) -> Vec<Ip> {
        self.env.dns.resolve(&self.env.hosts, name)
    }

    /// Looks up a host's present name.
    pub fn locate(&self, name: Name) -> Option<Ip> {
        self.env.hosts.locate(name)
    }

    /// Has [`Process::on_timer`] called after that long.
    #[inline]
    pub fn set_timer(&mut self, after: Duration, timer: P::Timer) {
        self.env.schedule(after, Event::Timer(self.boot, timer));
    }

    /// Like [`Context::set_timer`], in place of the timer that the alarm holds.
    #[inline]
    pub fn set_alarm(&mut self, alarm: &mut Alarm, after: Duration, timer: P::Timer) {
        let setting = self.env.alarms.renew(alarm);
        self.env.schedule(after, Event::Alarm(self.boot, setting, timer));
    }

    /// Cancels the timer that the alarm holds, if it holds one.
    pub fn cancel(&mut self, alarm: &mut Alarm) {
        self.env.alarms.renew(alarm);
    }

    /// Sends a datagram to whoever holds the address when it arrives.
    #[inline(always)]
    pub fn send(&mut self, to: SocketAddr, message: P::Message) {
        let env = &mut *self.env;
        let sender = self.boot.host;
        let host = &env.hosts[sender];
        if !host.is_bound() || env.network.loses_datagram() {
            return;
        }
        let from = host.started_as.ip;
        let mut latency = env.network.draw_latency();
        if env.network.has_faults()
            && let Some(receiver) = env.hosts.holder(to.ip)
        {
            let hop = Hop { from: sender, to: receiver, protocol: Protocol::Udp, port: Some(to.port) };
            latency = env.delay(hop, latency);
        }
        env.schedule(latency, Event::Datagram { sender, from, to, message });
    }

    /// Opens a stream. The handshake starts with the first write, and fails if it is not done within `timeout`.
    pub fn connect(&mut self, to: SocketAddr, timeout: Duration) -> Stream {
        self.env.connect(self.boot, to, timeout)
    }

    /// If the handshake of `lead` is being repeated, opens a stream that keeps to its tries and its deadline, as a
    /// caller does who waits for another's dial.
    pub fn join_dial(&mut self, lead: Stream) -> Option<Stream> {
        self.env.join_dial(self.boot, lead)
    }

    /// Sends a message after all earlier ones on this stream. If the stream has ended, [`Process::on_closed`] is
    /// called for it again.
    #[inline]
    pub fn write(&mut self, stream: Stream, message: P::Message) {
        self.env.write(self.boot, stream, message);
    }

    /// Closes a stream. The other side still gets what was written.
    pub fn close(&mut self, stream: Stream) {
        self.env.close(stream);
    }

    /// The address at the other end of a stream that has not ended.
    pub fn peer_of(&self, stream: Stream) -> Option<Ip> {
        self.env.connections.peer_of(stream)
    }

    /// Tells whoever watches the run. [`Sim::run_until`](crate::Sim::run_until) returns after this handler.
    pub fn report(&mut self, report: P::Report) {
        self.env.reports.push((self.boot.host, report));
        self.env.interrupted = true;
    }

    /// Notes that the process has taken one of the model's [`branches!`](crate::branches). It changes no event.
    #[inline]
    pub fn reach(&mut self, branch: impl Into<crate::BranchId>) {
        self.env.reach(branch.into());
    }

    /// Ends the process when this handler returns.
    pub fn exit(&mut self) {
        self.env.exiting = true;
        self.env.interrupted = true;
    }

    /// Whether anybody reads the log. [`log!`](crate::log) checks this.
    #[inline]
    pub fn is_logging(&self) -> bool {
        self.env.log.is_read()
    }

    /// Whether facts are kept. [`fact!`](crate::fact) checks this.
    #[inline]
    pub fn is_traced(&self) -> bool {
        self.env.log.is_kept()
    }

    /// Keeps a fact. Prefer [`fact!`](crate::fact).
    #[cold]
    pub fn write_fact(&mut self, fact: crate::Fact) {
        self.env.log_of(self.boot.host).write_fact(fact);
    }

    /// Whose address that is, for the text of a fact. No real process could know, so no rule may depend on it.
    pub fn label_address(&self, ip: Ip) -> String {
        self.env.hosts.label_address(ip)
    }

    /// How long this process has run.
    pub fn uptime(&self) -> Duration {
        self.now() - self.env.hosts[self.boot.host].started_at
    }

    /// Writes a line to the log. Prefer [`log!`](crate::log).
    #[cold]
    pub fn write_log(&mut self, level: Level, text: String) {
        let line = LogLine { at: self.now(), host: self.boot.host, level, text };
        self.env.interrupted |= self.env.log.write(line);
    }
}
