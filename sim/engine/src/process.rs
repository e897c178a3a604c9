//! What a model implements.

use crate::{Context, Ip, Port, Stream, StreamError, Time};

/// A program that runs on a host: a state machine without I/O of its own.
///
/// [`Sim::start`](crate::Sim::start) builds it from the host's disk. The engine then calls one handler at a time, and
/// a handler takes no simulated time. Timers and connections die with the process; only [`Process::disk`] survives.
pub trait Process: Sized {
    /// What processes send each other.
    type Message;
    /// What a process tells its later self.
    type Timer;
    /// What outlives the process. The default is an empty disk.
    type Disk: Clone + Default;
    /// What a process tells whoever watches the run. No other process sees it.
    type Report;

    /// A datagram has arrived.
    fn on_datagram(&mut self, cx: &mut Context<Self>, from: Ip, message: Self::Message);

    /// A timer has fired. To cancel one or put it off, set it on an [`Alarm`](crate::Alarm).
    fn on_timer(&mut self, cx: &mut Context<Self>, timer: Self::Timer);

    /// A message has arrived on a stream, which the other side may just have opened.
    fn on_stream(&mut self, _cx: &mut Context<Self>, _stream: Stream, _message: Self::Message) {}

    /// A stream has ended, other than by this process closing it.
    fn on_closed(&mut self, _cx: &mut Context<Self>, _stream: Stream, _error: StreamError) {}

    /// Whether the process accepts streams on a port.
    fn listens(&self, _port: Port) -> bool {
        true
    }

    /// What would be on the disk if the process were killed now.
    fn disk(&self, now: Time) -> Self::Disk;
}
