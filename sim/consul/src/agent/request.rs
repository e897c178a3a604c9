//! What agents ask of servers, and what they get back.
//!
//! Follows Consul 1.7.3 `agent/structs/errors.go`.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use churnsim_engine::{Ip, Name, StreamError};

use super::Command;
use super::store::{CatalogNode, StoreError};
use churnsim_hashicorp::cluster::Refusal;
use churnsim_hashicorp::memberlist::JoinError;
use churnsim_hashicorp::raft::{self, ServerId, Stats};
use churnsim_hashicorp::transport::CallError;

pub const NO_LEADER: &str = "No cluster leader";
pub const LEADER_NOT_TRACKED: &str = "Raft leader not found in server lookup mapping";

#[derive(Clone)]
pub enum Request {
    Write(Rc<Command>),
    Get(Arc<str>),
    /// The catalog's node of that name, in lower case.
    Node(Name),
    /// Removes the peer with that ID, or else the one at that address.
    RemovePeer(ServerId, Ip),
    Coordinate,
    // Whichever server is asked answers these itself.
    Peers,
    Stats,
    Ping,
}

impl Request {
    pub fn method(&self) -> &'static str {
        match self {
            Self::Write(command) => match **command {
                Command::Put { .. } => "KVS.Apply",
                Command::Register(_) => "Catalog.Register",
                Command::Deregister(_) | Command::DeregisterService(..) => "Catalog.Deregister",
                Command::Autopilot(_) => "Operator.AutopilotSetConfiguration",
            },
            Self::Get(_) => "KVS.Get",
            Self::Node(_) => "Catalog.NodeServiceList",
            Self::RemovePeer(..) => "Operator.RaftRemovePeerByID",
            Self::Coordinate => "Coordinate.Update",
            Self::Peers => "Status.Peers",
            Self::Stats => "Status.RaftStats",
            Self::Ping => "Status.Ping",
        }
    }

    /// Whether trying again after that failure can do no harm.
    pub fn may_retry(&self, failure: &Failure) -> bool {
        *failure.cause == Cause::NoLeader
            || matches!(self, Self::Get(_) | Self::Node(_)) && failure.is_broken_connection()
    }
}

pub enum Reply {
    Done,
    Value(Option<Arc<str>>),
    Node(Option<Rc<CatalogNode>>),
    HasPeers(bool),
    Stats(Stats),
}

pub type Answer = Result<Reply, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, derive_more::From)]
pub enum Cause {
    NoLeader,
    LeaderNotTracked,
    NoServers,
    UnknownPeer(ServerId),
    Call(CallError),
    #[from]
    Raft(raft::Error),
    /// The entry was committed, but the state machine refused it.
    #[from]
    Store(StoreError),
    #[from]
    Join(JoinError),
}

/// An error, and how many calls it has come back through.
#[derive(Clone, Debug)]
pub struct Failure {
    cause: Rc<Cause>,
    calls: u8,
}

impl Failure {
    pub fn local(cause: impl Into<Cause>) -> Self {
        Self { cause: Rc::new(cause.into()), calls: 0 }
    }

    pub fn of_call(error: CallError) -> Self {
        Self { cause: Rc::new(Cause::Call(error)), calls: (error.cause == StreamError::Reset).into() }
    }

    pub fn passed_back(self) -> Self {
        Self { calls: self.calls.saturating_add(1), ..self }
    }

    pub fn refusal(&self, status: Option<u16>) -> Refusal {
        Refusal { status, text: self.to_string(), is_broken_connection: self.is_broken_connection() }
    }

    /// Whether a pooled connection turned out to be dead, as it does once after a server has restarted, or an earlier
    /// caller's dial failed. Neither says how a new connection would fare.
    fn is_broken_connection(&self) -> bool {
        matches!(
            *self.cause,
            Cause::Call(CallError { cause: StreamError::Reset, .. } | CallError { shared_dial: true, .. })
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..self.calls).try_for_each(|_| f.write_str("rpc error making call: "))?;
        match &*self.cause {
            Cause::NoLeader => f.write_str(NO_LEADER),
            Cause::LeaderNotTracked => f.write_str(LEADER_NOT_TRACKED),
            Cause::NoServers => f.write_str("No known Consul servers"),
            Cause::UnknownPeer(id) => write!(f, "id \"{id}\" was not found in the Raft configuration"),
            Cause::Call(error) if error.cause == StreamError::Reset => error.fmt(f),
            Cause::Call(error) => write!(f, "rpc error getting client: failed to get conn: {error}"),
            Cause::Raft(error) => error.fmt(f),
            Cause::Store(error) => error.fmt(f),
            Cause::Join(error) => write!(f, "Failed to join: {error}"),
        }
    }
}
