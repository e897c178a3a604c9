//! TCP, as far as applications can tell: a handshake, order, retransmission, refusal and reset.

use std::collections::VecDeque;

use crate::environment::{Boot, Environment, Event};
use crate::network::Hop;
use crate::{Duration, HostId, Ip, Port, Power, Process, Protocol, SocketAddr, Tick};

// Linux's defaults.
const FIRST_SYN_RETRY: Duration = Duration::secs(1);
const FIRST_RETRY: Duration = Duration::millis(200);
const LONGEST_RETRY: Duration = Duration::secs(120);
const RETRIES: u8 = 15;

/// One end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    /// Twice the connection's index, plus one at the accepting end.
    end: u32,
    generation: u32,
}

/// Why a stream ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamError {
    /// The host is up, but nothing listens on the port.
    Refused,
    /// The other side closed the stream, or its process is gone.
    Reset,
    /// The other side stayed silent.
    TimedOut,
}

impl Stream {
    fn index(self) -> usize {
        self.end as usize / 2
    }

    fn side(self) -> usize {
        self.end as usize % 2
    }

    fn other_end(self) -> Self {
        Self { end: self.end ^ 1, ..self }
    }
}

struct Segment<M> {
    due: Tick,
    /// Whether the sender held its address when it wrote this.
    has_left: bool,
    /// `None` closes the stream.
    message: Option<M>,
}

struct End<M> {
    ip: Ip,
    /// Unknown at the accepting end until the handshake is done.
    owner: Option<Boot>,
    is_closed: bool,
    retries: u8,
    /// One `Event::Segment` is pending for as long as this is not empty.
    outbox: VecDeque<Segment<M>>,
}

struct Connection<M> {
    generation: u32,
    port: Port,
    dial_deadline: Tick,
    /// When the handshake is tried again, once a try has been lost.
    next_dial: Tick,
    ends: [End<M>; 2],
}

/// A slab of connections. Their buffers are reused.
pub(crate) struct Connections<M> {
    all: Vec<Connection<M>>,
    free: Vec<usize>,
}

impl<M> Default for Connections<M> {
    fn default() -> Self {
        Self { all: Vec::new(), free: Vec::new() }
    }
}

impl<M> Connections<M> {
    #[inline]
    fn get(&mut self, stream: Stream) -> Option<&mut Connection<M>> {
        Some(&mut self.all[stream.index()]).filter(|connection| connection.generation == stream.generation)
    }

    pub fn peer_of(&self, stream: Stream) -> Option<Ip> {
        let connection = &self.all[stream.index()];
        (connection.generation == stream.generation).then(|| connection.ends[1 - stream.side()].ip)
    }

    fn release(&mut self, stream: Stream) {
        let connection = &mut self.all[stream.index()];
        connection.generation += 1;
        for end in &mut connection.ends {
            end.owner = None;
            end.outbox.clear();
        }
        self.free.push(stream.index());
    }
}

/// What became of a segment that was due.
pub(crate) enum Arrival<M> {
    Nothing,
    /// It waits in the buffer of this host, whose process is paused.
    Buffered(HostId),
    Message(HostId, Stream, M),
}

impl<P: Process> Environment<P> {
    pub fn connect(&mut self, dialler: Boot, to: SocketAddr, timeout: Duration) -> Stream {
        let connections = &mut self.connections;
        let index = connections.free.pop().unwrap_or_else(|| {
            let end = || End { ip: to.ip, owner: None, is_closed: false, retries: 0, outbox: VecDeque::new() };
            let ends = [end(), end()];
            let dial_deadline = Tick::ZERO;
            let next_dial = Tick::ZERO;
            connections.all.push(Connection { generation: 0, port: to.port, dial_deadline, next_dial, ends });
            connections.all.len() - 1
        });
        let connection = &mut connections.all[index];
        connection.port = to.port;
        (connection.dial_deadline, connection.next_dial) = (self.queue.now() + timeout, Tick::ZERO);
        let sides = [(self.hosts[dialler.host].started_as.ip, Some(dialler)), (to.ip, None)];
        for (end, (ip, owner)) in connection.ends.iter_mut().zip(sides) {
            (end.ip, end.owner, end.is_closed, end.retries) = (ip, owner, false, 0);
        }
        Stream { end: index as u32 * 2, generation: connection.generation }
    }

    pub fn join_dial(&mut self, dialler: Boot, lead: Stream) -> Option<Stream> {
        let &mut Connection {
            port, dial_deadline, next_dial, ends: [End { retries, .. }, End { ip, owner, .. }], ..
        } = self.connections.get(lead)?;
        (owner.is_none() && retries > 0).then(|| {
            let stream = self.connect(dialler, ip.port(port), Duration::ZERO);
            let joined = &mut self.connections.all[stream.index()];
            (joined.dial_deadline, joined.next_dial, joined.ends[0].retries) = (dial_deadline, next_dial, retries);
            stream
        })
    }

    #[inline]
    pub fn write(&mut self, writer: Boot, stream: Stream, message: P::Message) {
        if self.connections.get(stream).is_some_and(|connection| !connection.ends[stream.side()].is_closed) {
            self.transmit(writer.host, stream, Some(message));
        } else {
            self.schedule(Duration::ZERO, Event::Closed(writer, stream, StreamError::Reset));
        }
    }

    pub fn close(&mut self, stream: Stream) {
        let Some(connection) = self.connections.get(stream) else { return };
        let [end, other] = [stream.side(), 1 - stream.side()].map(|side| &connection.ends[side]);
        let Some(owner) = end.owner.filter(|_| !end.is_closed) else { return };
        let is_dial_abandoned = other.owner.is_none() && (end.outbox.is_empty() || end.retries > 0);
        if other.is_closed || is_dial_abandoned {
            self.connections.release(stream);
        } else {
            connection.ends[stream.side()].is_closed = true;
            self.transmit(owner.host, stream, None);
        }
    }

    /// Closes what a dead process had open, as its kernel would.
    pub fn close_all(&mut self, boot: Boot) {
        for end in 0..self.connections.all.len() * 2 {
            let connection = &self.connections.all[end / 2];
            if connection.ends[end % 2].owner == Some(boot) {
                self.close(Stream { end: end as u32, generation: connection.generation });
            }
        }
    }

    pub fn has_late_data(&self) -> bool {
        let is_late = |connection: &Connection<P::Message>, end: &End<P::Message>, other: &End<P::Message>| {
            let is_waiting = end.retries > 0 && end.outbox.front().is_some_and(|segment| segment.message.is_some());
            let (Some(sender), Some(receiver)) = (end.owner, other.owner) else { return false };
            is_waiting
                && self.is_alive(receiver)
                && [sender, receiver].iter().all(|boot| self.hosts[boot.host].is_bound())
                && self.network.answers(sender.host, receiver.host, Protocol::Tcp, connection.port)
        };
        self.queue.now() < self.last_delayed_arrival
            || self
                .connections
                .all
                .iter()
                .any(|c| is_late(c, &c.ends[0], &c.ends[1]) || is_late(c, &c.ends[1], &c.ends[0]))
    }

    #[inline]
    fn transmit(&mut self, sender: HostId, stream: Stream, message: Option<P::Message>) {
        let now = self.queue.now();
        let latency = self.latency_from(sender, stream);
        let connection = &mut self.connections.all[stream.index()];
        // A new connection's data crosses on the third trip, after the two of the handshake.
        let (due, deadline) = match connection.ends[1].owner {
            Some(_) => (now + latency, Tick::NEVER),
            None => ((now + latency * 3).max(connection.next_dial), connection.dial_deadline.max(now)),
        };
        let end = &mut connection.ends[stream.side()];
        if end.outbox.is_empty() {
            self.queue.push(due.min(deadline), Event::Segment(stream));
        }
        end.outbox.push_back(Segment { due, has_left: self.hosts[sender].is_bound(), message });
    }

    #[inline]
    /// Adds to a packet's latency what faults do.
    pub fn delay(&mut self, hop: Hop, latency: Duration) -> Duration {
        let added = self.network.added_delay(hop);
        if added > Duration::ZERO {
            // A handshake takes three trips.
            self.last_delayed_arrival = self.last_delayed_arrival.max(self.queue.now() + (latency + added) * 3);
        }
        latency + added
    }

    fn latency_from(&mut self, sender: HostId, stream: Stream) -> Duration {
        let mut latency = self.network.draw_latency();
        let connection = &self.connections.all[stream.index()];
        if self.network.has_faults()
            && let Some(receiver) = self.hosts.holder(connection.ends[1 - stream.side()].ip)
        {
            latency = self.delay(hop(sender, receiver, stream, connection.port), latency);
        }
        latency
    }

    /// Moves the oldest segment of `stream` to the other end, or decides why it does not get there.
    #[inline]
    pub fn deliver(&mut self, stream: Stream, listens: impl Fn(HostId, Port) -> bool) -> Arrival<P::Message> {
        let Some(connection) = self.connections.get(stream) else { return Arrival::Nothing };
        let (port, [end, other]) = (connection.port, [stream.side(), 1 - stream.side()].map(|s| &connection.ends[s]));
        let (Some(sender), Some(segment)) = (end.owner, end.outbox.front()) else { return Arrival::Nothing };
        let acceptor = other.owner;
        let is_other_closed = other.is_closed;
        let is_sent =
            segment.due <= self.queue.now() && (segment.has_left || self.hosts.holder(end.ip) == Some(sender.host));
        let reached = self.hosts.holder(other.ip).filter(|_| is_sent);
        let Some(host) = reached.filter(|&host| !self.network.drops(hop(sender.host, host, stream, port))) else {
            return self.retry(stream);
        };

        let receiver = self.boot_of(host);
        let is_expected = acceptor == Some(receiver) && !is_other_closed;
        if !is_expected {
            // A handshake, a refusal and a reset all need the way back.
            let is_sender_bound = self.hosts[sender.host].is_bound();
            if !is_sender_bound || self.network.drops(hop(host, sender.host, stream.other_end(), port)) {
                return self.retry(stream);
            }
            if acceptor.is_some() {
                return self.fail(stream, StreamError::Reset);
            }
            if !(self.hosts[host].is_bound() && listens(host, port)) {
                return self.fail(stream, StreamError::Refused);
            }
            self.connections.all[stream.index()].ends[1].owner = Some(receiver);
        }
        if self.hosts[host].power == Power::Paused {
            return Arrival::Buffered(host);
        }

        let end = &mut self.connections.all[stream.index()].ends[stream.side()];
        end.retries = 0;
        let message = end.outbox.pop_front().and_then(|segment| segment.message);
        if let Some(next) = end.outbox.front() {
            self.queue.push(next.due.max(self.queue.now()), Event::Segment(stream));
        }
        match message {
            Some(message) => Arrival::Message(host, stream.other_end(), message),
            None => self.fail(stream.other_end(), StreamError::Reset),
        }
    }

    #[cold]
    fn retry(&mut self, stream: Stream) -> Arrival<P::Message> {
        let now = self.queue.now();
        let connection = &mut self.connections.all[stream.index()];
        let is_dialling = connection.ends[1].owner.is_none();
        let (first, deadline) =
            if is_dialling { (FIRST_SYN_RETRY, connection.dial_deadline) } else { (FIRST_RETRY, Tick::NEVER) };
        let end = &mut connection.ends[stream.side()];
        if now >= deadline || end.retries == RETRIES {
            return self.fail(stream, StreamError::TimedOut);
        }
        let wait = (first * (1 << end.retries)).min(LONGEST_RETRY);
        end.retries += 1;
        connection.next_dial = now + wait;
        // What was lost has to be sent again, which takes a sender that still has its address.
        end.outbox.iter_mut().for_each(|segment| segment.has_left = false);
        if is_dialling && now + wait >= deadline {
            end.outbox[0].due = Tick::NEVER;
        }
        self.queue.push((now + wait).min(deadline), Event::Segment(stream));
        Arrival::Nothing
    }

    /// Ends the connection, and tells the process at this end.
    fn fail(&mut self, stream: Stream, error: StreamError) -> Arrival<P::Message> {
        let ends = &mut self.connections.all[stream.index()].ends;
        let other = &ends[1 - stream.side()];
        // Giving up is silent: the other end learns of it only if it writes.
        let is_other_unaware = error == StreamError::TimedOut && other.owner.is_some() && !other.is_closed;
        let end = &mut ends[stream.side()];
        let owner = end.owner.filter(|_| !end.is_closed);
        if is_other_unaware {
            end.is_closed = true;
            end.outbox.clear();
        } else {
            self.connections.release(stream);
        }
        if let Some(owner) = owner {
            self.schedule(Duration::ZERO, Event::Closed(owner, stream, error));
        }
        Arrival::Nothing
    }
}

#[inline]
fn hop(from: HostId, to: HostId, sending_end: Stream, port: Port) -> Hop {
    Hop { from, to, protocol: Protocol::Tcp, port: (sending_end.side() == 0).then_some(port) }
}
