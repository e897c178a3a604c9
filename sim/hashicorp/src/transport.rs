//! Requests over streams, each waiting for one reply, on connections that may be pooled.
//!
//! Follows raft v1.1.2 `net_transport.go` for `Several`, and Consul 1.7.3 `agent/pool/pool.go` for `Session`.

use std::fmt;

use churnsim_engine::{Context, Duration, Ip, Port, Process, SocketAddr, Stream, StreamError, Tick, Time};

const DIAL_TIMEOUT: Duration = Duration::secs(10);

/// How a layer reuses its connections.
#[derive(Clone, Copy)]
pub enum Pooling {
    /// One connection for each call.
    None,
    /// Up to three idle connections for each address. Each finds out by itself, when it is next used, that it is dead.
    Several,
    /// One multiplexed session for each address, dropped after two idle minutes. Calls share a dial that is under way.
    Session,
}

/// Why a call got no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallError {
    pub to: SocketAddr,
    pub cause: StreamError,
    pub mishap: Mishap,
}

/// What else there is to say of a failed call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    None,
    /// It waited for a dial that an earlier call had begun.
    SharedDial,
    /// The other side has another cluster's certificate.
    Tls,
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            _ if self.mishap == Mishap::Tls => f.write_str("remote error: tls: unrecognized name"),
            StreamError::Refused | StreamError::TimedOut if self.mishap == Mishap::SharedDial => {
                f.write_str("rpc error: lead thread didn't get connection")
            }
            StreamError::Refused => write!(f, "dial tcp {}: connect: connection refused", self.to),
            StreamError::TimedOut => write!(f, "dial tcp {}: i/o timeout", self.to),
            StreamError::Reset => f.write_str("EOF"),
        }
    }
}

struct Call<Why> {
    stream: Stream,
    to: Ip,
    deadline: Tick,
    mishap: Mishap,
    purpose: Why,
}

struct Idle {
    stream: Stream,
    to: Ip,
    since: Tick,
    /// When the other side went away. From then on the connection ages through skipped time too.
    dead_since: Option<Time>,
}

/// The calls that one layer has open. `Why` says what each is for.
///
/// Pass it every reply, every closed stream and the timer given to [`Calls::new`]. Each call then comes back once.
pub struct Calls<P: Process, Why> {
    port: Port,
    pooling: Pooling,
    open: Vec<Call<Why>>,
    idle: Vec<Idle>,
    timer: P::Timer,
    /// One timer serves all deadlines, so a call that is answered in time costs no event.
    alarm: Tick,
}

impl<P: Process<Timer: Copy>, Why> Calls<P, Why> {
    pub fn new(port: Port, pooling: Pooling, timer: P::Timer) -> Self {
        Self { port, pooling, open: Vec::new(), idle: Vec::new(), timer, alarm: Tick::NEVER }
    }

    #[inline]
    pub fn call(&mut self, cx: &mut Context<P>, to: Ip, request: P::Message, timeout: Duration, purpose: Why) {
        let (stream, mishap) = self.take_idle(cx, to).map_or_else(|| self.dial(cx, to), |idle| (idle, Mishap::None));
        cx.write(stream, request);
        let deadline = cx.tick() + timeout;
        self.open.push(Call { stream, to, deadline, mishap, purpose });
        self.wake_by(cx, deadline);
    }

    /// Ends the call that a reply on this stream answers.
    #[inline]
    pub fn answered(&mut self, cx: &mut Context<P>, stream: Stream) -> Option<Why> {
        let call = self.open.swap_remove(self.open.iter().position(|call| call.stream == stream)?);
        let room = match self.pooling {
            Pooling::None => 0,
            Pooling::Session => 1,
            Pooling::Several => 3,
        };
        if self.idle.iter().filter(|idle| idle.to == call.to).count() < room {
            self.idle.push(Idle { stream, to: call.to, since: cx.tick(), dead_since: None });
        } else {
            cx.close(stream);
        }
        Some(call.purpose)
    }

    /// Ends the call on a stream that has closed.
    pub fn closed(&mut self, cx: &mut Context<P>, stream: Stream, cause: StreamError) -> Option<(Why, CallError)> {
        if let Some(idle) = self.idle.iter_mut().find(|idle| idle.stream == stream) {
            idle.dead_since = Some(cx.now());
        }
        let index = self.open.iter().position(|call| call.stream == stream)?;
        Some(self.fail(cx, index, cause))
    }

    /// Ends one call whose time is up. When the timer fires, call this until it finds none.
    pub fn expired(&mut self, cx: &mut Context<P>) -> Option<(Why, CallError)> {
        if let Some(index) = self.open.iter().position(|call| call.deadline <= cx.tick()) {
            return Some(self.fail(cx, index, StreamError::TimedOut));
        }
        if self.alarm <= cx.tick() {
            self.alarm = Tick::NEVER;
            self.wake_by(cx, self.open.iter().map(|call| call.deadline).min()?);
        }
        None
    }

    /// Closes one idle connection to that address.
    pub fn hang_up(&mut self, cx: &mut Context<P>, to: Ip) {
        if let Some(stream) = self.take_idle(cx, to) {
            cx.close(stream);
        }
    }

    /// Closes every connection, and returns what the open calls were for.
    pub fn close_all(&mut self, cx: &mut Context<P>) -> Vec<Why> {
        self.idle.drain(..).for_each(|idle| cx.close(idle.stream));
        self.open.iter().for_each(|call| cx.close(call.stream));
        self.open.drain(..).map(|call| call.purpose).collect()
    }

    /// What the open calls are for.
    pub fn purposes(&self) -> impl Iterator<Item = &Why> {
        self.open.iter().map(|call| &call.purpose)
    }

    /// A new stream, and whether it shares an earlier call's dial.
    fn dial(&self, cx: &mut Context<P>, to: Ip) -> (Stream, Mishap) {
        let sharing = self.open.iter().filter(|_| matches!(self.pooling, Pooling::Session));
        let joined = sharing.filter(|call| call.to == to).find_map(|call| cx.join_dial(call.stream));
        joined.map_or_else(
            || (cx.connect(to.port(self.port), DIAL_TIMEOUT), Mishap::None),
            |stream| (stream, Mishap::SharedDial),
        )
    }

    fn fail(&mut self, cx: &mut Context<P>, index: usize, cause: StreamError) -> (Why, CallError) {
        let call = self.open.swap_remove(index);
        cx.close(call.stream);
        if matches!(self.pooling, Pooling::Session) {
            self.hang_up(cx, call.to);
        }
        (call.purpose, CallError { to: call.to.port(self.port), cause, mishap: call.mishap })
    }

    #[inline]
    fn take_idle(&mut self, cx: &mut Context<P>, to: Ip) -> Option<Stream> {
        let Idle { stream, since, dead_since, .. } =
            self.idle.swap_remove(self.idle.iter().rposition(|idle| idle.to == to)?);
        let unused_for = || (cx.tick() - since).max(dead_since.map_or(Duration::ZERO, |dead| cx.now() - dead));
        if matches!(self.pooling, Pooling::Session) && unused_for() > Duration::mins(2) {
            cx.close(stream);
            return None;
        }
        Some(stream)
    }

    #[inline]
    fn wake_by(&mut self, cx: &mut Context<P>, deadline: Tick) {
        if deadline < self.alarm {
            self.alarm = deadline;
            cx.set_timer(deadline - cx.tick(), self.timer);
        }
    }
}
