//! What Raft asks of, and tells, the program that embeds it.
//!
//! Follows raft v1.1.2 `fsm.go`, the errors of `api.go`, and `ServerAddressProvider` in `net_transport.go`.

use std::rc::Rc;

use churnsim_engine::{Digest, Ip, Port, Process};

use super::{Configuration, ConfigurationError, Index, Lineage, Reply, Request, Server, ServerId, Term, Timer};

/// A process that embeds Raft.
pub trait Application:
    Process<Timer: Copy + From<Timer>, Message: From<Request<Self::StateMachine>> + From<Reply>, Report: From<Report>>
{
    type StateMachine: StateMachine;
    /// Who waits for a proposal, change or transfer. The default is nobody.
    type Waiter: Copy + Default;
    type AddressProvider: AddressProvider;

    const PORT: Port;
    /// The name before Raft's log lines.
    const LOGGER: &str;
    /// What the server logs before and after a recovery from `peers.json`.
    const RECOVERY_LINES: [&str; 2] = ["recovering Raft configuration", "deleted peers.json"];
    const WORDING: Wording = Wording::Current;
    /// Whether Raft asks the address provider at all.
    const FINDS_PEERS_BY_ID: bool = false;
    /// Whether the state machine is on the disk, and so still holds what was applied after a restart.
    const HAS_DURABLE_STATE: bool = false;
}

/// Whose log lines Raft and autopilot write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// Those of raft v1.1.2, and of Consul's own autopilot.
    Old,
    Current,
}

pub type Command<A> = <<A as Application>::StateMachine as StateMachine>::Command;
pub type Response<A> = <<A as Application>::StateMachine as StateMachine>::Response;

/// The replicated state. A clone is a snapshot.
pub trait StateMachine: Clone + 'static {
    type Command;
    type Response;

    fn apply(&mut self, command: &Self::Command) -> Self::Response;

    /// Takes on the content of a snapshot, or with `None` becomes empty.
    fn restore(&mut self, snapshot: Option<&Self>);
}

/// Knows where a server is now, which may not be where the configuration says.
pub trait AddressProvider: Default {
    fn provide(&self, server: Server) -> Option<Ip>;
}

/// The configuration alone decides.
impl AddressProvider for () {
    fn provide(&self, server: Server) -> Option<Ip> {
        Some(server.address.ip)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Error {
    #[display("node is not the leader")]
    NotLeader,
    #[display("leadership lost while committing log")]
    LeadershipLost,
    #[display("leadership transfer in progress")]
    TransferInProgress,
    #[display("leadership transfer timeout")]
    TransferFailed,
    #[display("snapshot restored while committing log")]
    AbortedByRestore,
    #[display(
        "cannot restore snapshot now, wait until the configuration entry at {entry} has been applied (have applied {applied})"
    )]
    ChangeUnderWay {
        entry: Index,
        applied: Index,
    },
    Configuration(ConfigurationError),
}

/// What Raft tells the application.
pub enum Event<A: Application> {
    LeadershipAcquired,
    LeadershipLost,
    /// A proposal, change or transfer has ended, with the response if it was a command. Each ends exactly once.
    Done(A::Waiter, Result<Option<Response<A>>, Error>),
}

/// What Raft tells whoever watches the run.
pub enum Report {
    /// The server began or ceased to know a leader.
    Leader,
    /// Its term or role changed.
    Term,
    Elected {
        term: Term,
        lineage: Lineage,
    },
    /// Its configuration changed.
    Configuration,
    /// As the leader, it has committed this configuration, or its first entry under it.
    Committed(Rc<Configuration>),
    /// It has applied the entries up to that index, which have this fingerprint.
    Applied {
        lineage: Lineage,
        index: Index,
        history: Digest,
    },
    /// A leader made it drop the entry at this index, which it had committed.
    Overwritten(Index),
    /// It has replaced its configuration by an operator's `peers.json`.
    Recovered(Lineage),
    /// As the leader, it has replaced its state by an operator's snapshot.
    Restored,
    /// As the leader, it began or ceased to wait for a follower, or for a transfer.
    Stall,
    /// As the leader, it added this server.
    Added(ServerId),
    /// As the leader, it removed this server.
    Removed(ServerId),
}
