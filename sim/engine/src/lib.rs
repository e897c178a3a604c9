//! A single-threaded, deterministic simulation of hosts on a network.
//!
//! A model implements [`Process`]: a state machine that reacts to messages and timers through a [`Context`]. A
//! [`Sim`] owns the hosts, runs their processes, and lets its caller kill, pause, rename and re-address them. The
//! same seed and the same calls always give the same run.
//!
//! ```
//! use churnsim_engine::{Context, Duration, Ip, Port, Process, Sim, Time};
//!
//! /// Counts the datagrams that it has ever received.
//! struct Counter(u32);
//!
//! impl Process for Counter {
//!     type Message = ();
//!     type Timer = ();
//!     type Disk = u32;
//!     type Report = ();
//!
//!     fn on_datagram(&mut self, _: &mut Context<Self>, _: Ip, (): ()) {
//!         self.0 += 1;
//!     }
//!     fn on_timer(&mut self, _: &mut Context<Self>, (): ()) {}
//!     fn disk(&self, _: Time) -> u32 {
//!         self.0
//!     }
//! }
//!
//! let mut sim = Sim::<Counter>::new(7);
//! let host = sim.add_host("a");
//! sim.start(host, |cx, count| {
//!     cx.send(cx.ip().port(Port(9)), ());
//!     Counter(count)
//! });
//! sim.run_until(Time::ZERO + Duration::secs(1)).unwrap();
//! sim.kill(host);
//! assert_eq!(sim.disk(host), 1);
//! ```

mod address;
mod alarm;
mod context;
mod coverage;
mod digest;
mod dns;
mod environment;
mod fact;
mod host;
mod log;
mod name;
mod network;
mod process;
mod queue;
mod rng;
mod sim;
mod stream;
mod time;
mod wheel;

pub use address::{Ip, Port, SocketAddr};
pub use alarm::Alarm;
pub use context::Context;
pub use coverage::{BranchId, Coverage};
pub use digest::Digest;
pub use dns::{Dns, Record};
pub use fact::{Fact, Key, Location, Recorded};
pub use host::{Host, HostId, Hosts, Identity, NodeId, Power};
pub use log::{HostLog, Level, Log, LogLine, PatternId};
pub use name::{Name, NameMap};
pub use network::{Effect, Fault, FaultId, HostSet, Network, Protocol, Rule};
pub use process::Process;
pub use queue::Queue;
pub use rng::{Rng, Share};
pub use sim::{Limit, Sim};
pub use stream::{Stream, StreamError};
pub use time::{Duration, DurationRange, Tick, Time};
